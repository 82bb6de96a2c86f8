"""A user's suite as files and processes: models, workers, the cache and baselines."""
