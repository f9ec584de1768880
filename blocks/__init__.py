"""The block library, by field."""
