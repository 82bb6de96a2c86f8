"""`schedproof init`: writes a first suite."""
