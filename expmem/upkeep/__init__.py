"""Keeps a store true as it ages: review, consolidating, pruning, relinking and the checkup."""
