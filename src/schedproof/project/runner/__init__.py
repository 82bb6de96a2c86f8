"""Runs the engines on the subjects of a suite, and decides what their findings add up to."""
