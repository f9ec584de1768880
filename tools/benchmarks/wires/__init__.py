"""rigflow, dora and ezmsg on the same trials, two processes each."""
