"""From Kueue's YAML to model files."""
