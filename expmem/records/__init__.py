"""Saves, reads, searches, edits, verifies and forgets records. The other features build on this one."""
