"""Files that list particles: RELION's STAR, cryoSPARC's .cs, and bare stacks with a CTF table."""
