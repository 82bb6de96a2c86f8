"""`simulate --kueue`: one recorded workload under each of several configurations."""

import math
import os
import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

from schedproof.explain.output import say, say_json
from schedproof.explain.table import table
from schedproof.explain.terminal import Terminal
from schedproof.inputs import BadInput, nearest
from schedproof.project.kueue import cohorts, sizes
from schedproof.project.kueue.manifests import Manifests, read_manifests
from schedproof.project.kueue.params import gates_for
from schedproof.project.runner.executor import executor
from schedproof.project.runner.workers import Link
from schedproof.tools.histories.durations import span
from schedproof.tools.histories.formats import read_history
from schedproof.tools.histories.history import History
from schedproof.tools.histories.read_options import ReadOptions
from schedproof.tools.kueue.timed_run import Arrival, Fate, KueueRun
from schedspec.kueue.records import Submit
from schedspec.kueue.settings import DEFAULT_RELEASE, version_in_words
from schedspec.kueue.tree import Layout
from schedspec.words import counted

_EXIT_SECONDS = 30.0
"""Kubernetes' default grace period."""
_FOR_POLICIES = (
    *("asked", "gpus", "theta", "needs", "jobs", "seeds", "durations", "sigma", "noise", "load"),
    *("priorities", "tenants", "warm_up", "scale", "decisions", "poll", "checkpoint_every"),
    *("preemption_cost", "backlog", "csv", "series", "plot"),
)
_HEADINGS = ("mean wait", "95%", "longest", "evictions", "unfinished")


@dataclass(frozen=True)
class Figures:
    """Of one queue. Waits are in seconds, and include those after an eviction."""

    jobs: int
    mean_wait: float
    p95_wait: float
    longest_wait: float
    evictions: int
    lost_seconds: float
    unfinished: int


@dataclass(frozen=True)
class Outcome:
    configuration: str
    scheduler: str
    queues: dict[str, Figures]
    notes: list[str]


def compare(arguments: Namespace) -> int:
    for flag in (flag for flag in _FOR_POLICIES if getattr(arguments, flag) is not None):
        name = "--policy and --param" if flag == "asked" else f"--{flag.replace('_', '-')}"
        raise BadInput(None, f"{name} cannot go with --kueue")
    if arguments.trace is None:
        raise BadInput(None, "--kueue needs a recorded workload, as in --trace jobs.csv")
    if arguments.preemption == "checkpoint":
        raise BadInput(None, "with --kueue, --preemption is resume or restart")
    exit_seconds = _seconds(arguments.eviction_delay, "--eviction-delay", _EXIT_SECONDS)
    until = _seconds(arguments.until, "--until", math.inf)
    history = read_history(Path(arguments.trace), ReadOptions.of(arguments)).workload(10**15)
    counts = (each for each in history.counts if each.key not in ("no-estimate", "overran"))
    history = replace(history, counts=tuple(counts))  # Kueue reads no estimates.

    def work(configuration: str, link: Link) -> Outcome:
        is_one = os.path.exists(configuration)  # noqa: PTH110 (it never raises)
        paths = [Path(each) for each in ([configuration] if is_one else configuration.split(","))]
        return _outcome(
            configuration, read_manifests(paths), history, arguments, exit_seconds, until
        )

    with executor(None, arguments.workers) as pool:
        outcomes = pool.map(work, list(dict.fromkeys(arguments.kueue)))
    if arguments.json:
        found = [asdict(each) for each in outcomes]
        say_json(
            {"history": history.as_json(), "exit_seconds": exit_seconds, "configurations": found}
        )
        return 0
    terminal = Terminal.of(sys.stdout)
    for line in history.summary():
        say(terminal.lines(line))
    keeps = "starts again" if arguments.preemption == "restart" else "keeps its work"
    say(terminal.lines(f"An evicted workload exits after {exit_seconds:g} s and {keeps}."))
    say(["", *table(list(_rows(outcomes)), terminal, headings=2), ""])
    for outcome in outcomes:
        say(
            terminal.lines(
                f"{outcome.configuration}: {'; '.join([outcome.scheduler, *outcome.notes])}"
            )
        )
    return 0


def _seconds(text: str | None, flag: str, default: float) -> float:
    if text is None:
        return default
    try:
        seconds = float(text) if text[-1:].isdigit() else span(text)
    except ValueError:
        seconds = math.nan
    if not 0.001 <= seconds < math.inf:
        raise BadInput(None, f"{flag} takes a time of at least 1ms, as in 30s or 2h")
    return seconds


def _outcome(
    label: str,
    manifests: Manifests,
    history: History,
    arguments: Namespace,
    exit_seconds: float,
    until: float,
) -> Outcome:
    release = arguments.kueue_release or DEFAULT_RELEASE
    gates, trees = gates_for(manifests, release), cohorts.cohorts_in(manifests)
    given = dict(arguments.queue_of or ())
    homes, used = _homes(manifests, history, given)
    fates: dict[str, list[Fate]] = {}
    refused = Counter(homes)
    notes: list[str] = []
    resources: dict[str, None] = {}
    for cohort in trees.values():
        layout = cohorts.layout_for(manifests, cohort, gates)
        if not any(refused[name] for name in layout.queues):
            continue
        resource = arguments.resource or sizes.leads(layout, cohorts.usable_queues(layout))[0]
        resources[resource] = None
        if resource not in layout.resources:
            raise BadInput(
                None, f"{cohort.label} has no {resource}. {nearest(resource, layout.resources)}"
            )
        layout, arrivals = _arrivals(layout, resource, history, homes)
        if arrivals:
            run = KueueRun(
                layout.tree, arrivals, exit_seconds, arguments.preemption == "restart", until
            )
            for arrival, fate in zip(arrivals, run.run(), strict=False):
                fates.setdefault(layout.queues[arrival.event.queue], []).append(fate)
        refused -= Counter(layout.queues[each.event.queue] for each in arrivals)
        notes += cohorts.premises_of(manifests, cohort, layout)
    if not fates:
        raise BadInput(label, "none of the jobs could ever be admitted")
    notes = [f"jobs ask only for {', '.join(resources)}", *dict.fromkeys(notes)]
    notes += [
        f"{counted(n, 'job')} left out, as {q} could never admit them" for q, n in refused.items()
    ]
    notes += [
        f"--queue-of {name}={queue} sends no job anywhere"
        for name, queue in dict.fromkeys(arguments.queue_of or ())
        if given[name] != queue or name not in (*used, "*")
    ]
    notes += [f"--by {arguments.by} has no effect"] * (arguments.by != "need")
    notes += cohorts.notes_on(manifests, trees)
    kind = "fair sharing" if manifests.fair_sharing else "classic preemption"
    queues = {name: _figures(fates[name]) for name in manifests.queues if name in fates}
    queues["(all)"] = _figures([fate for each in fates.values() for fate in each])
    return Outcome(label, f"{version_in_words(release, gates)} with {kind}", queues, notes)


def _homes(
    manifests: Manifests, history: History, given: Mapping[str, str]
) -> tuple[list[str], set[str]]:
    """The ClusterQueue of each job, by the log's queue or else by its tenant; the names used."""
    known = {**manifests.local_queues, **{name: name for name in manifests.queues}}
    for name in (name for name in given.values() if name not in known):
        raise BadInput(None, f"--queue-of: no queue is '{name}'. {nearest(name, known)}")
    known |= {name: known[queue] for name, queue in given.items()}
    only = known.get("*") or (next(iter(manifests.queues)) if len(manifests.queues) == 1 else None)
    homes: list[str] = []
    used = set()
    for partition, tenant in zip(history.partition.tolist(), history.tenant.tolist(), strict=True):
        names = [*history.partitions[partition : partition + 1], history.tenants[tenant]]
        name = next((name for name in names if name in known), "*")
        home = known.get(name, only)
        used.add(name)
        if home is None:
            raise BadInput(
                history.path,
                f"no ClusterQueue is called '{names[0]}'. Say where its jobs go, as in "
                f"--queue-of '{names[0]}={next(iter(manifests.queues))}'; * is all others",
                int(history.line[len(homes)]),
            )
        homes.append(home)
    return homes, used


def _arrivals(
    layout: Layout, resource: str, history: History, homes: Sequence[str]
) -> tuple[Layout, list[Arrival]]:
    queues = {name: number for number, name in enumerate(layout.queues)}
    requests: dict[tuple[int, int], sizes.Request | None] = {}
    shapes: dict[sizes.Request, int] = {}
    columns = (history.submit, history.need, history.priority, history.duration)
    arrivals = []
    for home, time, need, priority, duration in zip(
        homes, *(c.tolist() for c in columns), strict=True
    ):
        if (queue := queues.get(home)) is None:
            continue
        if (queue, need) not in requests:
            amount = need * 1000 if resource == "cpu" else need
            requests[queue, need] = sizes.request_of(layout, queue, {resource: amount})
        if request := requests[queue, need]:
            shape = shapes.setdefault(request, len(shapes))
            arrivals.append(Arrival(time, Submit(queue, 1, priority, shape), duration))
    return layout.with_shapes(list(shapes)), arrivals


def _figures(fates: Sequence[Fate]) -> Figures:
    waits = np.array([fate.waited for fate in fates])
    return Figures(
        jobs=len(fates),
        mean_wait=float(waits.mean()),
        p95_wait=float(np.quantile(waits, 0.95, method="inverted_cdf")),
        longest_wait=float(waits.max()),
        evictions=sum(fate.evictions for fate in fates),
        lost_seconds=sum(fate.lost for fate in fates),
        unfinished=sum(not fate.is_finished for fate in fates),
    )


def _rows(outcomes: Sequence[Outcome]) -> Iterator[list[str]]:
    shows_unfinished = any(each.queues["(all)"].unfinished for each in outcomes)
    headings = ("jobs", *_HEADINGS[: None if shows_unfinished else -1])
    blanks = [""] * (len(headings) - 2)
    yield ["", *(cell for each in outcomes for cell in ("", each.configuration, *blanks))]
    yield ["queue", *headings * len(outcomes)]
    names = dict.fromkeys(name for each in outcomes for name in each.queues)
    for name in sorted(names, key=lambda name: name == "(all)"):
        row = [name]
        for figures in (each.queues.get(name) for each in outcomes):
            cells = ["-"] * len(headings)
            if figures:
                waits = (figures.mean_wait, figures.p95_wait, figures.longest_wait)
                counts = (f"{n:,}" for n in (figures.evictions, figures.unfinished))
                cells = [f"{figures.jobs:,}", *map(_lasting, waits), *counts]
            row += cells[: len(headings)]
        yield row


def _lasting(seconds: float) -> str:
    for unit, size in (("d", 86_400), ("h", 3_600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.1f} {unit}"
    return f"{seconds:.0f} s"
