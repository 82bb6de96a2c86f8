"""Gavel: max-min fair shares of time on each kind of GPU, handed out round by round."""

import numpy as np
from scipy.optimize import linprog

from schedspec import Decision, Lease


def gavel(view, *, memory=()):
    """Each kind is one GPU. `memory` has a job's id and a kind for each round since an arrival."""
    if not (jobs := view.jobs):
        return Decision([], memory=())
    rounds = memory if all(job.running or job.waited for job in jobs) else ()
    speeds = np.array([job.speeds for job in jobs], float)
    n, k = speeds.shape
    by_job, by_kind = np.kron(np.eye(n), np.ones(k)), np.tile(np.eye(k), n)
    rates = by_job * (speeds / speeds.mean(axis=1, keepdims=True)).ravel()
    limits = np.c_[np.r_[-rates, by_job, by_kind], [1] * n + [0] * (n + k)]
    due = linprog([0] * n * k + [-1], limits, [0] * n + [1] * (n + k)).x[:-1].reshape(n, k)
    had = np.array([[rounds.count((job.id, kind)) for kind in range(k)] for job in jobs])
    owed = due / np.maximum(had / np.maximum(had.sum(axis=0), 1), 1e-9)
    placed = {}
    for at, kind in sorted(np.ndindex(n, k), key=lambda pair: -owed[pair]):
        if due[at, kind] > 1e-9 and jobs[at] not in placed and kind not in placed.values():
            placed[jobs[at]] = kind
    turns = [(job.id, kind) for job, kind in placed.items()]
    kept = tuple(turn for turn in rounds if any(job.id == turn[0] for job in jobs))
    return Decision(list(placed), (*kept, *turns), leases=[Lease(*turn, 1) for turn in turns])
