"""Seeded samples of runs and of inputs."""
