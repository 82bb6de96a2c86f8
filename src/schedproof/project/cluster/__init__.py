"""Runs checks on a Dask cluster."""
