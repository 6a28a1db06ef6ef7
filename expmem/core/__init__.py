"""The open store, and the context of one call. Every feature starts from these."""
