"""`schedproof simulate`: long runs of a policy on random or recorded workloads."""
