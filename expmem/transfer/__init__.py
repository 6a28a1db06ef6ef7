"""Backup, export and sync: whole libraries on their way to another place."""
