"""From a graph file to a checked plan. Nothing here runs a block."""
