"""Counterexamples as files: written, read and replayed."""
