"""The parts of `Memory`, such as `Memory.recall`. Each hands its arguments to a feature."""
