"""Recordings in the formats that recorders, phones and instruments write, each through the library made for it."""
