"""A counterexample as a story."""
