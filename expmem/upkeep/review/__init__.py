"""Finds the records that need a person's decision."""
