"""Backfills, lists and removes conversations, across the libraries of a store."""
