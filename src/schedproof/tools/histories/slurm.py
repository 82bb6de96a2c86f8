"""What Slurm's records mean: steps and arrays."""

import re

import numpy as np
from numpy.typing import NDArray

from schedproof.tools.histories.columns import plain
from schedproof.tools.histories.doubts import About, Ints, Mask
from schedproof.tools.histories.history import History
from schedproof.tools.histories.identities import characters, has_slurm_ids

_STEP = re.compile(rb"\d+([_+]\d+)?\.(batch|extern|interactive|\d+(\+\d+)?)")
_TASKS = re.compile(rb"\d+_?\[([^%\]]*).*")
"""Slurm writes `12_[1-8]`. PBS writes `12[1-8]`, or `12[]` for any number."""


def steps(history: History) -> Mask:
    found = np.zeros(len(history), np.bool_)
    if plain(history.columns.get("name", "")).startswith("jobid"):
        rows = having(history, ".")
        names = history.name[rows].tolist()
        found[rows] = [bool(_STEP.fullmatch(name)) for name in names]
        if len(rows) and (found.all() or not has_slurm_ids(history)):
            # A spreadsheet may have written the id 12 as 12.0. Then it has no job 12 beside it.
            found[rows] &= np.isin(_jobs_of(history.name[rows]), history.name)
    return found


def without_steps(history: History, is_step: Mask) -> History:
    """A step's GPUs are among its job's, so it can be left out only if that has a row."""
    alone = is_step & (history.share != 0)
    if alone.any():
        alone[alone] = ~np.isin(_jobs_of(history.name[alone]), history.name[~is_step])
    what = "is a step of a job that has no row"
    history = history.doubting(
        alone, "lone-step", what, About.ALL, left_out=True, arrival=-np.inf, share=np.inf
    )
    return history.without(is_step[~alone], "job-step", "a step of a job, not a job")


def _jobs_of(steps: NDArray[np.bytes_]) -> NDArray[np.bytes_]:
    return np.char.partition(steps, b".")[:, 0]


def with_arrays_noted(history: History) -> History:
    tasks = np.zeros(len(history))
    for row in having(history, "["):
        if found := _TASKS.fullmatch(history.name[row]):
            ranges = re.findall(rb"(\d+)(?:-(\d+))?(?::(\d+))?", found[1])
            sizes = ((int(b or a) - int(a)) // max(int(step or 1), 1) + 1 for a, b, step in ranges)
            tasks[row] = max(sum(sizes), 1) if ranges and b"]" in found[0] else np.inf
    ran = (tasks > 1) & ~np.isnan(history.start)
    history = history.doubting(
        ran & (history.share != 0),
        "started-array",
        "stands for many tasks of an array that has started, and counts as one job",
        About.ALL | About.NUMBER,
        share=np.where(history.share > 0, history.share, np.inf) * np.fmax(tasks, 1),
        until=np.nan_to_num(history.end, nan=np.inf),
        jobs=tasks,
    )
    tasks[ran] = 0
    what = "stands for the unstarted tasks of an array, and counts as one job. See sacct --array"
    return history.doubting(tasks > 1, "array", what, About.NUMBER, is_extra=True, jobs=tasks - 1)


def having(history: History, character: str) -> Ints:
    """The rows with this character in their name."""
    return np.flatnonzero((characters(history.name) == ord(character)).any(axis=1))
