"""What the user reads: the table, the stories, progress and JSON."""
