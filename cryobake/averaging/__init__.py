"""Class means: CTF, alignment, whitening, estimators and classification."""
