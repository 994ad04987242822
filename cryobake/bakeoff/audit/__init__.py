"""Judges picks by the signal that they carry, with no ground truth."""
