"""Proofs about the IR for lists of any length."""
