"""Distils conversations into lessons and records into insights, in runs that are pending, prepared, then completed."""
