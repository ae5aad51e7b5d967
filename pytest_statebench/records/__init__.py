"""Plain data: what tasks, transcripts and results are made of."""
