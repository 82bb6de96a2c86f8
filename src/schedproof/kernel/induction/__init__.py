"""Proofs about the IR: verification conditions, and induction over loops and machines."""
