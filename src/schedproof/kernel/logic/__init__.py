"""One language of terms, one writer of SMT-LIB and one driver of the solver."""
