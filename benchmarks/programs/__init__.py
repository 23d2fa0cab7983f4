"""The servers that the benchmarks start, each in a process of its own."""
