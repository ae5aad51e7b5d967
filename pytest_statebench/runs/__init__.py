"""Running benchmarks, for every front: what to play, saving it, when to stop, and the exit status."""
