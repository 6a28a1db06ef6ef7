"""Connects expmem to the coding agents that it runs in. Each has a package here, and a line in `registry`."""
