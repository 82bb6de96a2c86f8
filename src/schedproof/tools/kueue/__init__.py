"""`schedproof import kueue`, and the part of `simulate` that runs Kueue."""
