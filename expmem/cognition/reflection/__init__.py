"""Turns records and turns into insights, in runs that go from pending to prepared to completed."""
