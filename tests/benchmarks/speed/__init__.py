"""What a turn costs, beside the peers. Run `python -m tests.benchmarks.speed --help`."""
