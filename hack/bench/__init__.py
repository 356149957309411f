"""The benchmarks. docs/benchmarks.md has each one's method."""
