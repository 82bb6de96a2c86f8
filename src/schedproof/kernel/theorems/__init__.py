"""Settles the theorems of proof scripts."""

from schedproof.kernel.theorems.settling import Settled, check, small_results
from schedproof.kernel.theorems.statement import Theorem, theorems_of
from schedproof.kernel.theorems.trial import Counterexample
from schedproof.project.traces.theorem_traces import (
    Replayed,
    TheoremTrace,
    read_trace,
    replay_trace,
    write_trace,
)

__all__ = [
    "Counterexample",
    "Replayed",
    "Settled",
    "Theorem",
    "TheoremTrace",
    "check",
    "read_trace",
    "replay_trace",
    "small_results",
    "theorems_of",
    "write_trace",
]
