"""What is done to the rows of any format: each is kept, mended or left out, and counted."""

from dataclasses import replace

import numpy as np

from schedproof.inputs import BadInput, nearest
from schedproof.tools.histories.history import History, Ints
from schedproof.tools.histories.read_options import ReadOptions

_MOST_GPUS = 10**9
_LONGEST = 1e10


def numbered(names: list[str]) -> tuple[Ints, tuple[str, ...]]:
    """Each name's index among the distinct names, which are sorted, with 2 before 10."""
    distinct = sorted(set(names), key=lambda name: (len(name) if name.isdigit() else 99, name))
    index = {name: at for at, name in enumerate(distinct)}
    labels = tuple(name or "(none)" for name in distinct)
    return np.array([index[name] for name in names], np.int64), labels


def tidy(history: History, reading: ReadOptions) -> History:
    _refuse_absurd(history)
    history = history.without(np.isnan(history.submit), "no-submit", "has no time of submission")
    history = _as_of_its_end(history)
    history = history.without(history.share == 0, "no-gpu", "needs no GPU")
    history = history.without(~(history.share > 0), "no-need", "does not say what it needs")
    backwards = (history.duration < 0) | (history.end < history.start)
    history = history.without(backwards, "backwards", "ends before it starts")
    history = _of_tenants(history, reading.only_tenant)
    if not len(history):
        counts = "; ".join(map(str, history.counts))
        advice = " If another column holds the need, name it with --columns need=COLUMN."
        no_gpus = any(count.key in ("no-gpu", "no-need") for count in history.counts)
        raise BadInput(history.path, f"no job is left. {counts}.{advice * no_gpus}")
    history = _without_copies(history)
    early = np.fmin(history.start, history.end) < history.submit
    what = "starts or ends before it was submitted, and is taken to arrive then"
    history = history.noting(early, "early-start", what)
    submit = np.fmin(history.submit, np.fmin(history.start, history.end))
    late = np.diff(submit, prepend=-np.inf) < 0
    history = history.noting(late, "unsorted", "arrives before the row above, so rows are sorted")
    origin = float(submit.min())
    history = replace(
        history,
        origin=origin,
        # Unix time in a float is good to a microsecond, and equal times must stay equal.
        submit=np.round(submit - origin, 6),
        start=np.round(history.start - origin, 6),
        end=np.round(history.end - origin, 6),
        duration=np.round(history.duration, 6),
        # Slurm's raw number for no limit is some thousands of years.
        estimate=np.where(history.estimate < _LONGEST, history.estimate, np.nan),
    )
    return history.taking(np.argsort(history.submit, kind="stable"))


def _refuse_absurd(history: History) -> None:
    for wrong, problem in (
        (history.share > _MOST_GPUS, f"needs more than {_MOST_GPUS:,} GPUs"),
        (history.duration > _LONGEST, "runs for over 300 years. Check the unit of its duration."),
        (history.start > 2 * _LONGEST, "waits for over 300 years. Check the unit of its wait."),
    ):
        if wrong.any():
            raise BadInput(history.path, f"this job {problem}", int(history.line[wrong][0]))


def _as_of_its_end(history: History) -> History:
    """A job that is still running has run until the last time that the log mentions."""
    running = ~np.isnan(history.start) & np.isnan(history.duration)
    if not running.any():
        return history
    times = (history.submit, history.start, history.end, history.start + history.duration)
    so_far = np.nanmax(np.concatenate(times)) - history.start
    return replace(history, duration=np.where(running, so_far, history.duration))


def _of_tenants(history: History, wanted: tuple[str, ...]) -> History:
    if not wanted:
        return history
    if "tenant" not in history.columns:
        raise BadInput(history.path, "--only-tenant needs a column: --columns tenant=COLUMN")
    for name in wanted:
        if name not in history.tenants:
            message = f"there is no tenant '{name}'. {nearest(name, history.tenants)}"
            raise BadInput(history.path, message)
    kept = np.isin(history.tenant, [history.tenants.index(name) for name in wanted])
    return history.without(~kept, "other-tenant", "belongs to another tenant")


def _without_copies(history: History) -> History:
    """Exports that overlap list a job twice. Only an id tells that from two like jobs."""
    if "id" not in history.columns.get("name", "").lower() and history.format != "swf":
        return history
    times = np.nan_to_num([history.submit, history.start, history.end, history.share], nan=-1)
    first: dict[tuple[object, ...], int] = {}
    rows = enumerate(zip(history.name.tolist(), *times.tolist(), strict=True))
    copies = np.array([first.setdefault(row, at) != at for at, row in rows], np.bool_)
    return history.without(copies, "copy", "repeats an earlier row, with its id and its times")
