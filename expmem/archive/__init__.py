"""Stores one library's records and runs as JSON files, with a catalogue to find them by."""
