"""Particle pickers, each a short composition of shared stages."""
