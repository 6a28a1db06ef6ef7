"""Adapters for agent frameworks. Each module is public, and needs the extra of its name."""
