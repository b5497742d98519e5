"""LatentUCB against its rivals. Run `python -m benchmarks.regret --help`."""
