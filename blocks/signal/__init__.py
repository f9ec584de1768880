"""Generating, filtering and measuring waveforms."""
