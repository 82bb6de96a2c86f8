"""Compares what a run guarantees with what an earlier one did."""
