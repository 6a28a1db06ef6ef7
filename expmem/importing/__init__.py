"""Saves what an importer has read as records, and updates them when their source changes."""
