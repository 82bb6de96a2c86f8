"""Terms, the solver, and the bounded symbolic evaluator of the IR."""
