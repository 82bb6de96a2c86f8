"""A model of Kueue's scheduler: the ClusterQueues under one root cohort, and their workloads."""

from schedspec.kueue.flat import cohort_machine

__all__ = ["cohort_machine"]
