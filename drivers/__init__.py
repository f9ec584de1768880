"""File readers, device protocols and their emulators. Nothing here knows of graphs."""
