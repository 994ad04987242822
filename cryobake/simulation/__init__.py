"""Seeded simulators of phantoms, particle stacks and micrographs."""
