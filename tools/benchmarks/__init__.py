"""Benchmarks, each run as python -m rigflow.tools.benchmarks.NAME."""
