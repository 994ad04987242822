"""Reproduces Huang and Tagare, "Robust w-Estimators for Cryo-EM Class Means" (2016)."""
