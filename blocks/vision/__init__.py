"""Working on camera frames."""
