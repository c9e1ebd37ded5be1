"""A strict stand-in for Slack on loopback, for the demo, the tests and the benchmarks."""
