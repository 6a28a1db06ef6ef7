"""Downloads, loads and runs the sentence model."""
