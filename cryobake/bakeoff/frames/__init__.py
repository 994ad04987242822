"""Finds and corrects pick sets whose coordinates are in another frame."""
