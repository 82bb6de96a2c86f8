"""Which column holds which field."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from schedproof.inputs import BadInput, nearest
from schedproof.tools.histories.durations import UNITS
from schedproof.tools.histories.read_options import ReadOptions

# Each string is a rank. The best rank that a file has wins, and two columns in it are ambiguous.
NAMES = {
    "submit": (
        "submit submittime submitted submittedat submittedtime submission submissiontime"
        " submitdate timesubmit arrival arrivaltime arrive arrivedat",
        "creationtime creationtimestamp createtime created createdat queuedat",
        "timestamp",
        "time",
    ),
    "eligible": ("eligible eligibletime timeeligible",),
    "start": (
        "start starttime started startedat startdate timestart begin begintime",
        "scheduledtime scheduledat scheduled",
    ),
    "wait": ("wait waittime waitingtime queuedelay queueingdelay",),
    "end": (
        "end endtime ended endedat enddate timeend finish finishtime finished finishedat"
        " completiontime completed completedat",
        "deletiontime deletiontimestamp deletedat",
    ),
    "duration": (
        "elapsedraw",
        "duration runtime runningtime elapsed elapsedtime executiontime exectime servicetime",
    ),
    "need": (
        "alloctres tresalloc",
        "allocgres",
        "need gpus gpu numgpus numgpu ngpus ngpu gpunum gpucount gpusrequested requestedgpus"
        " gpurequest reqgpus allocgpus numberofgpus",
        "reqtres tresreq",
        "reqgres",
        "tresperjob",
        "tres gres",
    ),
    "milli": ("gpumilli",),
    "estimate": (
        "timelimitraw",
        "estimate estimatedduration estimatedruntime timelimit requestedtime reqtime"
        " requestedwalltime",
    ),
    "priority": ("priority prio",),
    "tenant": (
        *("tenant", "account", "vc virtualcluster", "team", "project", "namespace"),
        *("user username userid", "group", "cluster"),
    ),
    "name": ("jobid", "id", "jobidraw", "job", "name", "jobname", "pod podname"),
    "state": ("state jobstate", "status jobstatus", "podphase phase"),
}
TIMED = ("submit", "eligible", "start", "end", "wait", "duration", "estimate")
REQUESTED = ("reqtres", "tresreq", "reqgres")
_OWN_UNITS = {"elapsedraw": "s", "timelimitraw": "min"}


@dataclass(frozen=True)
class Column:
    index: int
    unit: str | None = None


def plain(heading: str) -> str:
    return "".join(filter(str.isalnum, heading.lower()))


def candidates(headings: Sequence[str], field: str) -> list[Column]:
    """The columns with the best of the usual names for `field`."""
    spelled = [_spelling(heading, field) for heading in headings]
    for rank in NAMES[field]:
        names = rank.split()
        found = [Column(at, unit) for at, (name, unit) in enumerate(spelled) if name in names]
        if found:
            return found
    return []


def recognised(headings: Sequence[str], reading: ReadOptions) -> int:
    """How many fields a row names, if it is the header."""
    given = {plain(_split_unit(column)[0]) for _, column in reading.columns} - {""}
    named = len(given.intersection(map(plain, headings)))
    return named + sum(bool(candidates(headings, field)) for field in NAMES)


def choose(
    path: Path, headings: Sequence[str], line: int, reading: ReadOptions
) -> dict[str, list[Column]]:
    """For each field that the file has, the columns with an equal claim to it."""
    given = dict(reading.columns)
    for field in given:
        if field not in NAMES:
            raise BadInput(None, f"--columns: there is no field '{field}'. {nearest(field, NAMES)}")
    named = {
        field: _named(path, headings, line, field, column)
        for field, column in given.items()
        if column
    }
    taken = {column.index for columns in named.values() for column in columns}
    free = ["" if at in taken else heading for at, heading in enumerate(headings)]
    found = {
        field: named.get(field, []) if field in given else candidates(free, field)
        for field in NAMES
    }
    chosen = {field: columns for field, columns in found.items() if columns}
    lacking = [field for field in ("submit", "need") if field not in chosen]
    if "duration" not in chosen and not ("end" in chosen and chosen.keys() & {"start", "wait"}):
        lacking.append("duration")
    if lacking:
        example = ",".join(f"{field}=COLUMN" for field in lacking)
        listed = ", ".join(heading[:40] for heading in headings[:40] if heading)
        raise BadInput(
            path,
            f"no column is known to hold a job's {' or '.join(lacking)}."
            f" Name it with --columns {example}. The header has: {listed}",
            line,
        )
    return chosen


def _named(path: Path, headings: Sequence[str], line: int, field: str, given: str) -> list[Column]:
    name, unit = (given, None) if given in headings else _split_unit(given)
    exact = [at for at, heading in enumerate(headings) if heading == name]
    found = exact or [at for at, heading in enumerate(headings) if plain(heading) == plain(name)]
    if not found:
        raise BadInput(path, f"there is no column '{name}'. {nearest(name, headings)}", line)
    return [Column(at, unit or _spelling(headings[at], field)[1]) for at in found]


def _split_unit(given: str) -> tuple[str, str | None]:
    name, _, unit = given.rpartition(":")
    return (name, unit) if name and unit in UNITS else (given, None)


def _spelling(heading: str, field: str) -> tuple[str, str | None]:
    """`Run time (min)` is `runtime`, in minutes."""
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading[:100]).lower())
    if field in TIMED and len(words) > 1 and words[-1] in UNITS:
        return "".join(words[:-1]).removesuffix("in"), words[-1]
    name = "".join(words)
    return name, _OWN_UNITS.get(name)
