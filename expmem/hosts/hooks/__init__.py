"""Answers a host's hook. A hook runs around every prompt and tool call, so these modules import little."""
