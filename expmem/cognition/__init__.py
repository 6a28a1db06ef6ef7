"""Decides what is learned from conversations, and what an agent is told."""
