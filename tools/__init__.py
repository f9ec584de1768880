"""The command line, the benchmarks and the set-up script."""
