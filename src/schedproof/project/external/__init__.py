"""Policies that are other programs, and the check that two policies decide alike."""
