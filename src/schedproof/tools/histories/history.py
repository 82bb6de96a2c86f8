"""The one record that every format is read into."""

from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime, tzinfo
from enum import IntEnum, auto
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from schedproof.inputs import BadInput, shown
from schedproof.tools.histories.cells import MISSING
from schedproof.tools.histories.columns import plain
from schedproof.tools.histories.doubts import About, Doubt, Floats, Ints, Mask, arrays_taken
from schedspec.words import counted

FORMATS = {
    "swf": "Standard Workload Format",
    "sacct": "Slurm accounting",
    "csv": "CSV",
    "jsonl": "JSON Lines",
    "parquet": "Parquet",
}
TRUE_DURATIONS = "has no estimate, so a policy is given its true duration"
_MOST_NAMED = 12


class State(IntEnum):
    """What a log says became of a job."""

    UNTOLD = 0
    UNLISTED = auto()
    """A word that is not understood, and so may mean any of the others."""
    WAITING = auto()
    RUNNING = auto()
    FINISHED = auto()
    """It ran, and has ended."""
    STOPPED = auto()
    """It has ended, perhaps without having run."""
    FAILED = auto()
    """As `STOPPED`, but a start is believed even if it equals the end: many jobs fail at once."""
    INTERRUPTED = auto()
    """It ran, and may have gone back to the queue."""
    REQUEUED = auto()
    """It ran, and did go back."""
    RESIZED = auto()


HAS_RUN = (State.RUNNING, State.FINISHED, State.INTERRUPTED, State.REQUEUED)
MAY_HAVE_RUN = (*HAS_RUN, State.RESIZED, State.UNLISTED)
_ABSENT: dict[str, Any] = {
    **dict.fromkeys(("submit", "eligible", "start", "end", "duration", "estimate"), np.nan),
    **dict.fromkeys(("priority", "tenant", "partition", "cluster", "state", "restarts"), 0),
    "most": np.nan,
    "name": b"",
    "queued": True,
}


@dataclass(frozen=True)
class RowCount:
    """Rows that were adjusted or left out, all for one reason."""

    key: str
    rows: int
    left_out: bool
    what: str
    first_line: int

    def __str__(self) -> str:
        action = "left out" if self.left_out else "kept"
        return f"{self.rows:,} {action}: {self.what} (first at line {self.first_line})"


@dataclass(frozen=True, eq=False)
class History:
    """Runs of jobs in order of arrival. Times are seconds from the first; NaN means unknown.

    A job has one run, unless it was preempted, requeued or resized.
    """

    path: Path
    format: str
    rows: int
    """Below the header. Each is a run here, or is in a count that is `left_out`."""
    columns: dict[str, str]
    """The file's column for each field that it has."""
    line: Ints
    job: Ints
    """The line of the job's first run."""
    name: NDArray[np.bytes_]
    submit: Floats
    """When it joined the queue."""
    eligible: Floats
    start: Floats
    end: Floats
    """When the job left, having run or not. NaN if it was still there when the log ended."""
    duration: Floats
    """NaN if the job never ran, or ended nobody knows when."""
    queued: Mask
    """False for a run with no wait in the log: it was running already, or only changed its size."""
    estimate: Floats
    share: Floats
    """The GPUs as recorded, which may be a fraction."""
    most: Floats
    """The most GPUs that the row may mean, where that can be above `share`."""
    priority: Ints
    tenant: Ints
    """An index into `tenants`."""
    partition: Ints
    """An index into `partitions`."""
    cluster: Ints
    """An index into `clusters`. A `name` stands for one job only within a cluster."""
    state: Ints
    restarts: Floats
    tenants: tuple[str, ...] = ("(none)",)
    partitions: tuple[str, ...] = ()
    clusters: tuple[str, ...] = ()
    counts: tuple[RowCount, ...] = ()
    doubts: tuple[Doubt, ...] = ()
    read_as: dict[str, str] = field(default_factory=dict)
    """How the values of a field were understood, where there was a choice."""
    unused: tuple[str, ...] = ()
    """The file's other columns."""
    gpus: int | None = None
    """The size of the pool, where the file states it."""
    origin: float = 0.0
    """The first arrival on the file's own clock."""
    zone: tzinfo | None = None
    """None unless that clock is a calendar, on which `origin` is Unix time."""
    horizon: float = -np.inf
    """The last time that any row shows to have passed."""
    first_end: float | None = None
    """Where an export omits the jobs that ended before some time, the latest that time can be."""
    is_blurred: bool = False
    """The file's times have digits that a float of their size may not hold."""

    @classmethod
    def of(cls, line: Ints, **given: Any) -> "History":
        absent: dict[str, Any] = {
            name: np.broadcast_to(value, len(line)) for name, value in _ABSENT.items()
        }
        absent["job"] = line
        return cls(line=line, **(absent | given))

    def __len__(self) -> int:
        return len(self.submit)

    @property
    def jobs(self) -> int:
        return len(self) if (self.job == self.line).all() else len(np.unique(self.job))

    @property
    def need(self) -> NDArray[np.int64]:
        """Whole GPUs: `share`, rounded up."""
        return np.maximum(np.ceil(self.share - 1e-9), 1).astype(np.int64)

    @property
    def tells_starts(self) -> bool:
        return bool(self.columns.keys() & {"start", "wait"})

    @property
    def has_ids(self) -> bool:
        """A name that is no id may be that of many jobs."""
        return "id" in plain(self.columns.get("name", "")) or self.format == "swf"

    @property
    def left_queue(self) -> Floats:
        """The start, or the end of a job that has none."""
        return np.where(np.isnan(self.start), self.end, self.start)

    def lacks(self, field: str) -> Mask:
        """The rows that name no `tenant`, or no `partition`. Nat and Nil are people's names."""
        nothing = (MISSING | {"(none)"}) - {"nat", "nil"}
        is_nothing = np.array([label.lower() in nothing for label in getattr(self, f"{field}s")])
        return np.asarray(is_nothing[getattr(self, field)])

    def name_of(self, run: int) -> str:
        return str(self.name[run].decode(errors="replace")) or f"line {self.line[run]}"

    def workload(self, gpus: int) -> "History":
        """The jobs that a pool can run again. Each has a duration, an estimate and a need."""
        kept = self._whole_jobs()
        kept = kept.without(np.isnan(kept.duration), "never-ran", "never ran, or has no duration")
        why = f"needs more than the {gpus:,} GPUs; the largest needs {kept.need.max(initial=0):,}"
        kept = kept.without(kept.need > gpus, "too-large", why)
        if not len(kept):
            raise BadInput(self.path, "no job is left to run: " + "; ".join(map(str, kept.counts)))
        kept = kept.noting(
            kept.need - kept.share > 1e-9, "fractional", "a fraction of a GPU, rounded up"
        )
        kept = kept.noting(kept.duration == 0, "no-time", "took no time, and runs for one tick")
        kept = kept.noting(kept.duration > kept.estimate, "overran", "ran past its estimate")
        unknown = np.isnan(kept.estimate)
        kept = kept.noting(unknown, "no-estimate", TRUE_DURATIONS)
        return replace(
            kept,
            estimate=np.where(unknown, kept.duration, kept.estimate),
            priority=kept.priority.astype(np.int64),
            tenant=kept.tenant.astype(np.int64),
        )

    def _whole_jobs(self) -> "History":
        """Where a job is interrupted is for the policy to decide."""
        if self.jobs == len(self):
            return self
        _, firsts, job = np.unique(self.job, return_index=True, return_inverse=True)
        ran = np.bincount(job, ~np.isnan(self.duration)) > 0
        total = np.where(ran, np.bincount(job, np.nan_to_num(self.duration)), np.nan)
        largest = np.zeros(len(firsts))
        np.maximum.at(largest, job, self.share)
        whole = replace(self, duration=total[job], share=largest[job])
        why = "a later run of a job, added to the duration of its first"
        return whole.without(firsts[job] != np.arange(len(self)), "later-run", why)

    def noting(self, which: Mask, key: str, what: str, left_out: bool = False) -> "History":
        if not which.any():
            return self
        count = RowCount(key, int(which.sum()), left_out, what, int(self.line[which].min()))
        return replace(self, counts=(*self.counts, count))

    def without(self, which: Mask, key: str, why: str, *, may_have_run: bool = False) -> "History":
        """For rows that cannot bear on any verdict, but by a doubt that they `may_have_run`."""
        if not which.any():
            return self
        gone = self.line[which]
        doubts = tuple(
            doubt.taking(
                ~np.isin(doubt.line, gone)
                | may_have_run & (doubt.start < np.inf) & (doubt.share > 0)
            )
            for doubt in self.doubts
        )
        return replace(self.noting(which, key, why, left_out=True).taking(~which), doubts=doubts)

    def doubting(
        self,
        which: Mask,
        key: str,
        what: str,
        about: About,
        *,
        left_out: bool = False,
        is_extra: bool = False,
        **bounds: Floats | float,
    ) -> "History":
        """Counts the rows, and records a `Doubt`. The `bounds` replace what the rows say."""
        if not which.any():
            return self

        def known(values: Floats, otherwise: Floats | float) -> Floats:
            return np.where(np.isnan(values[which]), otherwise, values[which])

        arrival, end = known(self.submit, -np.inf), known(self.end, np.inf)
        said: dict[str, Any] = {
            "arrival": arrival,
            "start": known(self.start, np.where(np.isnan(self.duration[which]), np.inf, arrival)),
            "until": known(self.start, end),
            "end": end,
            "share": known(self.share, np.inf),
            "priority": self.priority[which].astype(np.float64),
            "jobs": np.ones(len(end)),
        }
        if bounds.keys() & {"start", "end"}:
            # A doubt of its need covers only the times that the row gives.
            said["share"] = np.fmax(said["share"], self.most[which])
        said |= {name: np.broadcast_to(each, len(self))[which] for name, each in bounds.items()}
        doubt = Doubt(what, about, is_extra, self.line[which], self.job[which], **said)
        noted = replace(self.noting(which, key, what, left_out), doubts=(*self.doubts, doubt))
        return noted.taking(~which) if left_out else noted

    def joining(self, job: Ints) -> "History":
        """Makes the rows runs of these jobs, and their doubts too."""
        lines = np.concatenate([self.line, *(doubt.job for doubt in self.doubts)])
        job_at = np.arange(lines.max() + 1, dtype=job.dtype)
        job_at[self.line] = job
        doubts = tuple(replace(doubt, job=job_at[doubt.job]) for doubt in self.doubts)
        return replace(self, job=job, doubts=doubts)

    def taking(self, which: Mask | Ints) -> "History":
        return replace(self, **arrays_taken(self, which))

    def clock(self, time: float) -> str:
        """A time as the file's owner would look it up."""
        time = round(float(time) + self.origin, 3)
        if self.zone is None:
            return f"{time:.3f}".rstrip("0").rstrip(".") + " s"
        moment = datetime.fromtimestamp(time, UTC).astimezone(self.zone).replace(tzinfo=None)
        return moment.isoformat(" ", "milliseconds" if moment.microsecond else "seconds")

    def time_of(self, text: str) -> float:
        """The reverse of `clock`, for a number or ISO 8601. NaN if it is no time on this clock."""
        try:
            if self.zone is None:
                time = float(text)
            else:
                moment = datetime.fromisoformat(text)
                time = moment.replace(tzinfo=moment.tzinfo or self.zone).timestamp()
        except (ValueError, OverflowError):
            return np.nan
        return time - self.origin if abs(time) < 1e10 else np.nan

    def summary(self) -> list[str]:
        """Lines that say what was read, and how."""
        columns = ", ".join(
            f"{name}={column}" + (f" ({self.read_as[name]})" if name in self.read_as else "")
            for name, column in self.columns.items()
        )
        lines = [f"columns: {columns}"]
        if self.unused:
            lines.append(f"not used: {_some(self.unused)}")
        if len(present := np.flatnonzero(np.bincount(self.partition))) > 1:
            lines.append(
                f"taken as one pool: {self.columns['partition']}"
                f" {_some([self.partitions[at] for at in present])}. --only-partition chooses"
            )
        present = np.flatnonzero(np.bincount(self.cluster))
        if len(present) > 1 and (column := self.columns.get("cluster")):
            names = [self.clusters[at] for at in present]
            lines.append(
                f"taken as one pool: {column} {_some(names)}. --columns tenant={column}"
                " --only-tenant chooses"
            )
        return [
            f"{shown(self.path)} ({FORMATS[self.format]}): {counted(self.jobs, 'job')}"
            f" from {counted(self.rows, 'row')}",
            *(f"  {line}" for line in (*lines, *self.counts)),
        ]

    def as_json(self) -> dict[str, Any]:
        return {
            "path": shown(self.path),
            "kind": self.format,
            "rows": self.rows,
            "jobs": self.jobs,
            "columns": self.columns,
            "read_as": self.read_as,
            "unused": self.unused,
            "counts": [asdict(count) for count in self.counts],
        }


def _some(names: list[str] | tuple[str, ...]) -> str:
    more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(name[:40] for name in names[:_MOST_NAMED]) + more
