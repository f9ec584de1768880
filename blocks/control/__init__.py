"""Closing loops and checking limits."""
