"""What is done with memory: saving, checking, reflecting, injecting and upkeep."""
