"""Picks candidates from the indexes, scores them, and reads the best."""
