"""Keeps results by the content of all that they depend on. See docs/reference/cache.md."""
