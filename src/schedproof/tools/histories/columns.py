"""Which column holds which field."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from schedproof.inputs import BadInput, nearest
from schedproof.tools.histories.durations import UNITS
from schedproof.tools.histories.read_options import ReadOptions

_WHEN = "(time|timestamp|ts|at|date|datetime|epoch)"
_COUNT = "(n|num|number|numberof|noof|total)?gpus?(num|count|cnt|total)?"
_ASKED = "(req|request|requested|required|demand|needed)"
_GIVEN = "(alloc|allocated|assigned)"
_WALL = "(wall|wallclock|walltime|wallclocktime|time|runtime|duration)"
_NODES = "(n|num|numberof)?nodes?(num|count)?"


def _moment(words: str) -> str:
    return f"(job|gmtjob|gmt|pod)?(({words}){_WHEN}?|(time|date|ts|t)({words}))(utc|unix|epoch)?"


# Each string is a rank: patterns for a heading without its capitals and punctuation. The best
# rank that a file has wins, and two columns in it are ambiguous.
NAMES = {
    "submit": (
        "submit submittime submitted submittedat submittedtime submission submissiontime"
        " submitdate timesubmit arrival arrivaltime arrive arrivedat",
        "creationtime creationtimestamp createtime created createdat queuedat",
        _moment("submit|submitted|submission|arrival|arrive|arrived"),
        _moment("creation|create|created|queued|enqueued?") + " qtime qdate subtime queuetimestamp",
        "timestamp",
        "time",
    ),
    "eligible": ("eligible eligibletime timeeligible", _moment("eligible")),
    "start": (
        "start starttime started startedat startdate timestart begin begintime",
        "scheduledtime scheduledat scheduled",
        _moment("start|started|starting|begin"),
        _moment("scheduled|dispatch|dispatched|launch|launched|admitted") + " scheduletime",
    ),
    "wait": (
        "wait waittime waitingtime queuedelay queueingdelay",
        "(queue|queued)wait(time)? (queueing|queuing|pending)(time|duration) queuingdelay waited",
    ),
    "end": (
        "end endtime ended endedat enddate timeend finish finishtime finished finishedat"
        " completiontime completed completedat",
        "deletiontime deletiontimestamp deletedat",
        _moment("end|ended|finish|finished|completion|completed") + f" complete{_WHEN}",
        f"(stop|stopped|termination|terminated){_WHEN}",
    ),
    "duration": (
        "elapsedraw",
        "duration runtime runningtime elapsed elapsedtime executiontime exectime servicetime",
        f"(job|actual|real|true|run)(duration|runtime) {_WALL}used used{_WALL} service run"
        " resourcesusedwalltime",
    ),
    "need": (
        "alloctres tresalloc",
        "allocgres gresalloc",
        "need gpus gpu numgpus numgpu ngpus ngpu gpunum gpucount gpusrequested requestedgpus"
        " gpurequest reqgpus allocgpus numberofgpus",
        "reqtres tresreq",
        "reqgres gresreq",
        "tresperjob",
        f"{_COUNT}{_GIVEN} (num)?{_GIVEN}{_COUNT}",
        f"{_COUNT}{_ASKED}? (num)?{_ASKED}{_COUNT} resourcelistngpus .*nvidiacomgpu",
        f"{_COUNT}used used{_COUNT}",
        "tres gres",
        f"({_ASKED})?{_COUNT}pernode trespernode",
        f"{_COUNT}per(worker|pod|replica|instance) plangpu gpulimit",
    ),
    "milli": ("gpumilli",),
    "nodes": (
        f"nnodes allocnodes {_NODES}{_GIVEN} {_GIVEN}{_NODES}",
        f"(?!node$){_NODES}{_ASKED}? {_ASKED}{_NODES}",
    ),
    "workers": (
        "(n|num)(worker|inst|instance|replica|pod)s? (worker|inst|instance|replica|pod)(num|count)"
        " workers replicas",
        "(spec)?(parallelism|replicas|minmember|minavailable) pods instances podsets?count"
        " array(size|count|length|tasks)",
    ),
    "estimate": (
        "timelimitraw",
        "estimate estimatedduration estimatedruntime timelimit requestedtime reqtime"
        " requestedwalltime",
        f"{_WALL}({_ASKED}|limit|estimate|est) ({_ASKED}|est|estimated|expected|max){_WALL}"
        " userest(imate)? resourcelistwalltime",
        "walltime",
    ),
    "priority": ("priority prio", "jobpriority priorityvalue"),
    "tenant": (
        *("tenant", "account", "vc virtualcluster", "team", "project", "namespace"),
        *("user username userid", "group", "cluster"),
        "(tenant|account|vc|team|project)(id|name) organi[sz]ation org",
        "uid iduser owner",
        "group(id|name) idgroup",
    ),
    "partition": ("partition partition(name|id)", "queuename clusterqueue localqueue", "queue"),
    "cluster": ("cluster cluster(name|id)", "site"),
    "name": (
        *("jobid", "id", "jobidraw", "job", "name", "jobname", "pod podname"),
        "idjob jobnumber jid",
        "(task|instance|inst|workload)(id|sn|name)",
    ),
    "state": ("state jobstate", "status jobstatus", "podphase phase", "(final|end)(state|status)"),
    "restarts": (
        "(n|num)?(restarts|retries|requeues|preemptions)"
        " (restart|retry|requeue|preempt|preemption)(count|cnt|num)",
        "(n|num)?(attempts|tries|jobstarts) (attempt|try)(count|num|number)? runcount",
    ),
}
_NO_FIELDS = {
    "paused": ("(time|total)?(suspended|suspend|suspension|paused|pause)(time|duration)?",)
}
"""These hold no field. They can only put a row in doubt."""
TIMED = ("submit", "eligible", "start", "end", "wait", "duration", "estimate")
_OWN_UNITS = {"elapsedraw": "s", "timelimitraw": "min"}


class NoTable(BadInput):
    """No header names what a job needs, so the file may be of another format."""


@dataclass(frozen=True)
class Column:
    index: int
    unit: str | None = None
    rank: int = 0


def plain(heading: str) -> str:
    return "".join(filter(str.isalnum, heading.lower()))


def words(heading: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading).lower())


def candidates(headings: Sequence[str], field: str) -> list[Column]:
    """The columns with a usual name for `field`, the best first."""
    found: dict[int, Column] = {}
    spelled = [_spelling(heading, field) for heading in headings]
    for rank, names in enumerate((NAMES | _NO_FIELDS)[field]):
        matches = re.compile(names.replace(" ", "|")).fullmatch
        for at, (name, unit) in enumerate(spelled):
            if matches(name):
                found.setdefault(at, Column(at, unit, rank))
    return list(found.values())


def recognised(headings: Sequence[str], reading: ReadOptions) -> int:
    """How many fields a row names, if it is the header."""
    given = {plain(_split_unit(column)[0]) for _, column in reading.columns} - {""}
    named = len(given.intersection(map(plain, headings)))
    return named + sum(bool(candidates(headings, field)) for field in NAMES)


def choose(
    path: Path, headings: Sequence[str], line: int | None, reading: ReadOptions
) -> dict[str, list[Column]]:
    """For each field that the file has, the columns that could hold it, the best first."""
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
    if "cluster" not in given:
        # It tells jobs of one id apart, whatever other field it holds too.
        found["cluster"] = candidates(headings, "cluster")
    chosen = {field: columns for field, columns in found.items() if columns}
    lacking = [] if chosen.keys() & {"submit", "start"} else ["submit"]
    lacking += [] if "need" in chosen else ["need"]
    if "duration" not in chosen and not ("end" in chosen and chosen.keys() & {"start", "wait"}):
        lacking.append("duration")
    if lacking:
        example = ",".join(f"{field}=COLUMN" for field in lacking)
        listed = ", ".join(heading[:40] for heading in headings[:40] if heading)
        raise NoTable(
            path,
            f"no column is known to hold a job's {' or '.join(lacking)}."
            f" Name it with --columns {example}. The header has: {listed}",
            line,
        )
    return chosen


def _named(
    path: Path, headings: Sequence[str], line: int | None, field: str, given: str
) -> list[Column]:
    name, unit = (given, None) if given in headings else _split_unit(given)
    exact = [at for at, heading in enumerate(headings) if heading == name]
    found = exact or [at for at, heading in enumerate(headings) if plain(heading) == plain(name)]
    if not found:
        raise BadInput(path, f"there is no column '{name}'. {nearest(name, headings)}", line)
    return [Column(at, unit or _spelling(headings[at], field)[1]) for at in found]


def _split_unit(given: str) -> tuple[str, str | None]:
    name, _, unit = given.rpartition(":")
    return (name, unit) if name and unit in UNITS else (given, None)


@lru_cache(1 << 12)
def _spelling(heading: str, field: str) -> tuple[str, str | None]:
    """`Run time (min)` is `runtime`, in minutes."""
    found = words(heading[:100])
    if field in (*TIMED, *_NO_FIELDS) and len(found) > 1 and found[-1] in UNITS:
        return "".join(found[: -2 if found[-2] == "in" else -1]), found[-1]
    name = "".join(found)
    return name, _OWN_UNITS.get(name)
