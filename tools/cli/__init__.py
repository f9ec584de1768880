"""The rigflow command."""
