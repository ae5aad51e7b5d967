"""The benchmarks: what a run plays and scores. A pull suite's is in `pull.benchmark`."""
