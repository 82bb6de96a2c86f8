"""Measures a gate by the small faults that it notices."""
