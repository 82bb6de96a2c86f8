"""Terms with sums and quantifiers, lists as such terms, and what is taken for granted."""
