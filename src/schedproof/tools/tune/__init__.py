"""Which values of a policy's parameters meet a bound on waiting, and at what cost."""
