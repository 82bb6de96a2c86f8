"""All the code and constants that a statement reaches, with one digest of them.

Baselines, the cache and `paper --check` ask it whether a statement is still the same.
"""
