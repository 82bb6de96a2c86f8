"""A partial evaluator: it runs what is known at compile time, and emits IR for the rest."""
