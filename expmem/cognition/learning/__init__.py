"""Learns lessons from conversations without a language model."""
