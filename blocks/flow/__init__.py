"""Timing, routing and collecting messages of any type."""
