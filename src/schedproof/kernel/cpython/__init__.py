"""Running a machine on CPython, which is its meaning: guarded, and on partly known values."""
