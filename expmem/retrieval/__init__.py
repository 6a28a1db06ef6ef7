"""Finds the records and turns that match a query."""
