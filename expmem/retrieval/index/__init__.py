"""Keeps the words and vectors of records and turns in step with the store."""
