"""Chooses and words what an agent is told without asking."""
