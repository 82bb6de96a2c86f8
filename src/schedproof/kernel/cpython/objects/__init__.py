"""Mutable objects as immutable values, so that what a scheduler keeps on `self` is state."""
