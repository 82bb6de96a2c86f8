"""From formulas with binders to quantifier-free queries, and their answers."""
