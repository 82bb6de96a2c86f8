"""Guesses at invariants and rankings. One counts only once the kernel has shown it."""
