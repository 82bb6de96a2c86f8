"""Sweeps of simulations and stability verdicts, described by a file and compared with figures."""
