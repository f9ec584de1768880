"""Reading recordings, and writing results to files."""
