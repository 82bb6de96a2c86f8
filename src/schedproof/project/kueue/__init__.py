"""Kueue's YAML as a subject: its objects, its cohorts, and a scope and a machine for each."""
