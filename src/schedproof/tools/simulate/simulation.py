"""Long runs of a policy on random or recorded workloads, event by event, on native code."""

from schedproof.tools.simulate.run import Ending, Run
from schedproof.tools.simulate.simulator import AT_EVENTS, PolicyFailed, Simulator
from schedproof.tools.simulate.subjects import load_policy
from schedproof.tools.simulate.synthetic import Mix, theta_needs
from schedproof.tools.simulate.workload import NO_JOBS, Workload, recorded

__all__ = [
    "AT_EVENTS",
    "NO_JOBS",
    "Ending",
    "Mix",
    "PolicyFailed",
    "Run",
    "Simulator",
    "Workload",
    "load_policy",
    "recorded",
    "theta_needs",
]
