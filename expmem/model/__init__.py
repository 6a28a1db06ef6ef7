"""Records, evidence, turns, runs and their rules. No I/O."""
