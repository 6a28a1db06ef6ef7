"""Splits English and Chinese text into terms, passages and dates."""
