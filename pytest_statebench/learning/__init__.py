"""The Learning Track's artifact: building it from train trajectories, and finding it again for a run."""
