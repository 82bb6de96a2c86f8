"""One module for each feature, with its fields of a job, its phase and its timer.

`records.py` builds `Job` from these fields, so here `Job`, `State` and `Rules` are imported only
for type hints. Each function does nothing while its rule is off, and then it compiles to nothing.
"""
