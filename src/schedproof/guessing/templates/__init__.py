"""Guesses at invariants. None is trusted: a guess counts only once it is shown inductive."""
