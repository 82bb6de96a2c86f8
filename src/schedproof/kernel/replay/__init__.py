"""Counterexamples: judged on the Python source, with the arguments that a loop never ends."""
