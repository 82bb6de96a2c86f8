"""`schedproof stability`: whether each class's backlog stays bounded for ever."""
