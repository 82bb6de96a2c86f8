"""What a proof script states, and what it takes for a theorem to be proved or violated."""
