"""Counterexamples: judged on the Python source, shrunk, saved and replayed."""
