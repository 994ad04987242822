"""Judging pick sets: matching, rates, curves, frame check, consensus and audit."""
