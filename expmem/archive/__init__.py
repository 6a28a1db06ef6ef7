"""The JSON files: lock, atomic write, scan and catalogue."""
