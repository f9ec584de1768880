"""The loop that drives one block."""
