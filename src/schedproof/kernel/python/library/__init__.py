"""Python's built-ins and standard library, written in the subset, so that no back end knows them.

`understood` says which real function or class each of these stands for. They are only compiled and
never called, and the generated programs compare each with the real one.
"""
