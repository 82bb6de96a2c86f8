"""The commands. Each folder has its `flags`, its `command`, its work and its report."""
