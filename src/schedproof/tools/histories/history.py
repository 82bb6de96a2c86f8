"""The one record that every format is read into."""

from dataclasses import asdict, dataclass, fields, replace
from datetime import UTC, datetime, tzinfo
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from schedproof.inputs import BadInput, shown

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]
Texts = NDArray[np.object_]

FORMATS = {"swf": "Standard Workload Format", "sacct": "Slurm accounting", "csv": "CSV"}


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
    """Jobs in order of arrival. Times are seconds from the first arrival; NaN means unknown."""

    path: Path
    format: str
    rows: int
    """Below the header. Each is a job here, or is in a count that is `left_out`."""
    columns: dict[str, str]
    """The file's column for each field that it has."""
    line: Ints
    name: Texts
    submit: Floats
    start: Floats
    end: Floats
    """When the job left, having run or not. NaN if it was still there when the log ended."""
    duration: Floats
    """NaN if the job never ran."""
    estimate: Floats
    share: Floats
    """The GPUs as recorded, which may be a fraction."""
    priority: Ints
    tenant: Ints
    """An index into `tenants`."""
    tenants: tuple[str, ...]
    counts: tuple[RowCount, ...] = ()
    gpus: int | None = None
    """The size of the pool, where the file states it."""
    origin: float = 0.0
    """The first arrival on the file's own clock."""
    zone: tzinfo | None = None
    """None unless that clock is a calendar, on which `origin` is Unix time."""

    def __len__(self) -> int:
        return len(self.submit)

    @property
    def need(self) -> Ints:
        """Whole GPUs: `share`, rounded up."""
        return np.maximum(np.ceil(self.share - 1e-9), 1).astype(np.int64)

    def workload(self, gpus: int) -> "History":
        """The jobs that a pool can run again. Each has a duration, an estimate and a need."""
        kept = self.without(np.isnan(self.duration), "never-ran", "never ran, so has no duration")
        kept = kept.without(kept.need > gpus, "too-large", f"needs more than the {gpus} GPUs")
        if not len(kept):
            raise BadInput(self.path, "no job is left to run: " + "; ".join(map(str, kept.counts)))
        kept = kept.noting(
            kept.need - kept.share > 1e-9, "fractional", "a fraction of a GPU, rounded up"
        )
        kept = kept.noting(kept.duration == 0, "no-time", "took no time, and runs for one tick")
        kept = kept.noting(kept.duration > kept.estimate, "overran", "ran past its estimate")
        unknown = np.isnan(kept.estimate)
        if "estimate" in self.columns:
            kept = kept.noting(unknown, "no-estimate", "has no estimate, so its duration serves")
        return replace(kept, estimate=np.where(unknown, kept.duration, kept.estimate))

    def noting(self, which: Mask, key: str, what: str, left_out: bool = False) -> "History":
        if not which.any():
            return self
        count = RowCount(key, int(which.sum()), left_out, what, int(self.line[which].min()))
        return replace(self, counts=(*self.counts, count))

    def without(self, which: Mask, key: str, why: str) -> "History":
        return self.noting(which, key, why, left_out=True).taking(~which) if which.any() else self

    def taking(self, which: Mask | NDArray[np.intp]) -> "History":
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        taken: dict[str, Any] = {
            name: value[which] for name, value in values.items() if isinstance(value, np.ndarray)
        }
        return replace(self, **taken)

    def clock(self, time: float) -> str:
        """A time as the file's owner would look it up."""
        time = round(float(time) + self.origin, 3)
        if self.zone is None:
            return f"{time:.3f}".rstrip("0").rstrip(".") + " s"
        moment = datetime.fromtimestamp(time, UTC).astimezone(self.zone).replace(tzinfo=None)
        return moment.isoformat(" ", "milliseconds" if moment.microsecond else "seconds")

    def summary(self) -> list[str]:
        """Lines that say what was read, and how."""
        columns = ", ".join(f"{field}={column}" for field, column in self.columns.items())
        return [
            f"{shown(self.path)} ({FORMATS[self.format]}): {len(self):,} jobs"
            f" from {self.rows:,} rows",
            *([] if self.format == "swf" else [f"  columns: {columns}"]),
            *(f"  {count}" for count in self.counts),
        ]

    def as_json(self) -> dict[str, Any]:
        return {
            "path": shown(self.path),
            "kind": self.format,
            "rows": self.rows,
            "jobs": len(self),
            "columns": self.columns,
            "counts": [asdict(count) for count in self.counts],
        }
