"""Cuts particle stacks out of micrographs, as RELION does."""
