"""Tells which project a folder belongs to, and which library that project uses."""
