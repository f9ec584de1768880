"""The shipped graphs, which run by name."""
