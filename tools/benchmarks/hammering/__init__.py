"""Accuracy and speed of the hammering test."""
