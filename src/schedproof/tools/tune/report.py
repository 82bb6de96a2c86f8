"""The report of `tune`: a row for each set of values, a witness, and one line that sums up."""

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from functools import partial
from itertools import groupby
from typing import Any

from schedproof.explain.story.narrator import printed
from schedproof.explain.table import table
from schedproof.explain.terminal import Terminal
from schedproof.inputs import printable, shown
from schedproof.kernel.replay.wait_limits import WaitLimits
from schedproof.project.runner.results import ticks
from schedproof.tools.tune.results import P99, Fit, Trial, in_words, written
from schedproof.tools.tune.sweep import Sweep
from schedspec.words import plural

_STYLES = {Fit.MEETS: "green", Fit.FAILS: "red", Fit.UNKNOWN: "yellow", Fit.MEASURED: ""}
_MOST_LISTED = 12


def tuning_json(sweep: Sweep) -> dict[str, Any]:
    aim, witness = sweep.aim, sweep.witness
    return {
        "format": 1,
        "subject": shown(aim.model),
        "by": aim.classes,
        "max_wait": aim.max_wait and aim.max_wait.as_json(),
        "max_p99": aim.percentiles and aim.percentiles.limits.as_json(),
        "workload": aim.percentiles and aim.percentiles.scenario.as_json(),
        "p99_classes": _class_names(sweep),
        "trials": [_trial_json(trial) for trial in sweep.trials],
        "witness": witness
        and {"params": witness.params, "sentence": witness.sentence, "trace": witness.trace},
    }


def _class_names(sweep: Sweep) -> dict[str, str] | None:
    simulated, by = sweep.aim.percentiles, sweep.aim.classes
    if simulated is None:
        return None
    classes = sorted({each for trial in sweep.trials for each in trial.p99_wait or ()})
    return {str(each): simulated.scenario.class_name(by, each) for each in classes}


def _trial_json(trial: Trial) -> dict[str, Any]:
    waits, idle = trial.worst_wait, trial.idle
    return {
        "params": trial.params,
        "verdict": trial.fit,
        "reason": trial.reason or None,
        "scope": trial.scope or None,
        "states": trial.states,
        "worst_wait": waits and {str(job_class): wait for job_class, wait in waits.items()},
        "idle": idle
        and {
            "per_tick": float(idle.per_tick),
            "per_tick_exactly": list(idle.per_tick.as_integer_ratio()),
            "per_wait": idle.per_wait,
        },
        "p99_wait": trial.p99_wait and {str(c): p._asdict() for c, p in trial.p99_wait.items()},
        "notes": list(trial.notes),
        "warnings": list(trial.warnings),
    }


def tuning_text(sweep: Sweep, terminal: Terminal) -> Iterator[str]:
    aim, trials, witness = sweep.aim, sweep.trials, sweep.witness
    simulated = aim.percentiles
    asked = []
    if aim.max_wait:
        bound = _bound(aim.max_wait, lambda each: f"{aim.classes} {each}", ticks)
        asked.append(f"waits of at most {bound}")
    if simulated:
        bound = _bound(simulated.limits, partial(simulated.name_of, aim.classes), simulated.time)
        asked.append(f"p99 waits of at most {bound}")
    yield from terminal.lines(f"{shown(aim.model)}: {'; '.join(asked)}".rstrip(": "), style="bold")
    for text, style in _remarks(trials, "scope"):
        yield from terminal.lines(text, style=style)
    yield from terminal.lines(simulated.scope) if simulated else ()
    if simulated and simulated.scenario.history is not None:
        for line in simulated.scenario.history.summary():
            yield from terminal.lines(line)
    yield ""
    yield from _table(sweep, terminal)
    if remarks := [
        *_remarks(trials, "reason"),
        *_remarks(trials, "notes"),
        *_remarks(trials, "warnings"),
    ]:
        yield ""
    for text, style in remarks:
        yield from terminal.lines(text, style=style)
    if witness:
        yield ""
        heading = (
            f"The first to fail{' the search' * bool(simulated)} is {in_words(witness.params)}"
            if witness.params
            else "It fails"
        )
        yield from terminal.lines(heading, style="bold")
        yield from [printed(witness.story, terminal)] if witness.story else []
        for warning in witness.warnings:
            yield from terminal.lines(f"WARNING: {warning}", style="yellow")
        if witness.trace:
            yield terminal.paint(printable(f"schedproof replay {witness.trace}"), "dim")
    yield ""
    yield from terminal.lines(_summary(sweep), style="red" if sweep.status() else "green")


def _bound(limits: WaitLimits, name: Callable[[int], str], time: Callable[[int], str]) -> str:
    parts = [f"{time(most)} for {name(each)}" for each, most in limits.by_class.items()]
    if limits.of_all is not None:
        parts.append(time(limits.of_all) + " for the rest" * bool(parts))
    return ", ".join(parts)


def _remarks(trials: Sequence[Trial], part: str) -> list[tuple[str, str]]:
    """Each text once, with the values that it is about unless that is all of them."""
    prefix, style = {"notes": ("note: ", "dim"), "warnings": ("WARNING: ", "yellow")}.get(
        part, ("", "")
    )
    about: dict[str, list[Trial]] = {}
    for trial in trials:
        texts = getattr(trial, part)
        for text in filter(None, [texts] if isinstance(texts, str) else texts):
            about.setdefault(text, []).append(trial)
    is_general = part == "scope" and len(about) == 1
    return [
        (
            prefix
            + (text if is_general or len(some) == len(trials) else f"{_which(some)}: {text}"),
            style,
        )
        for text, some in about.items()
    ]


def _table(sweep: Sweep, terminal: Terminal) -> Iterator[str]:
    trials, noun = sweep.trials, sweep.aim.classes
    classes = sorted({each for trial in trials for each in trial.worst_wait or ()})
    has_idle = any(trial.idle for trial in trials)
    columns = [("", name, [written(t.params[name]) for t in trials]) for name in trials[0].params]
    verdicts = len(columns)
    columns.append(("", "", [str(trial.fit) for trial in trials]))
    for each in classes:
        cells = [_ticks(t.worst_wait, each) for t in trials]
        columns.append(("worst wait", f"{noun} {each}", cells))
    if has_idle:
        idle = "idle GPUs" if sweep.aim.by else "cost"
        columns.append(
            (idle, "a tick", [_ratio(t.idle.per_tick) if t.idle else "?" for t in trials])
        )
        columns.append(
            (idle, "a wait", [_count(t.idle.per_wait) if t.idle else "?" for t in trials])
        )
    if simulated := sweep.aim.percentiles:
        for each in sorted({each for trial in trials for each in trial.p99_wait or ()}):
            cells = [_estimate((t.p99_wait or {}).get(each), simulated.number) for t in trials]
            columns.append(("p99 wait", simulated.name_of(noun, each), cells))
    if sweep.aim.searches:
        columns.append(
            ("", "states", ["?" if t.states is None else f"{t.states:,}" for t in trials])
        )
    rows = list(zip(*((group, name, *cells) for group, name, cells in columns), strict=True))
    styles = {(row, verdicts): _STYLES[trial.fit] for row, trial in enumerate(trials, 2)}
    return table(rows, terminal, headings=2, names=0, styles=styles)


def _ticks(waits: Any, job_class: int) -> str:
    return "?" if waits is None else _count(waits[job_class]) if job_class in waits else "-"


def _estimate(p99: P99 | None, number: Callable[[float], str]) -> str:
    if p99 is None:
        return "?"
    return number(p99.value) + (f" +- {number(p99.margin)}" if p99.margin else "")


def _count(number: int | None) -> str:
    return "unbounded" if number is None else f"{number:,}"


def _ratio(ratio: Fraction) -> str:
    return f"{float(ratio):.2f}"


def _which(trials: Sequence[Trial]) -> str:
    """Neighbouring whole numbers of a single parameter read as a range."""
    names = list(trials[0].params)
    values = [trial.params[names[0]] for trial in trials] if len(names) == 1 else []
    if values and all(type(value) is int for value in values):
        runs = [[v for _, v in run] for _, run in groupby(enumerate(values), lambda p: p[1] - p[0])]
        parts = [f"{run[0]}..{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs]
        return f"{names[0]}={','.join(parts)}"
    more = len(trials) - _MOST_LISTED
    first = "; ".join(in_words(trial.params) for trial in trials[:_MOST_LISTED])
    return first + f"; and {more:,} more" * (more > 0)


def _summary(sweep: Sweep) -> str:
    meeting, unknown = sweep.having(Fit.MEETS), sweep.having(Fit.UNKNOWN)
    doubt = f"; {len(unknown):,} unknown" if unknown else ""
    word = "FAILED" if sweep.status() else "OK"
    if not (sweep.aim.max_wait or sweep.aim.percentiles):
        return f"{word}: {len(sweep.having(Fit.MEASURED))} of {len(sweep.trials)} measured{doubt}"
    if not meeting:
        return f"{word}: nothing {'is shown to meet' if unknown else 'meets'} the bound{doubt}"
    if not meeting[0].params:
        return f"{word}: the model meets the bound"
    idles = [trial.idle.per_tick for trial in meeting if trial.idle]
    thrifty = [trial for trial in meeting if trial.idle and trial.idle.per_tick == min(idles)]
    least = f"; the least idle is {_which(thrifty)}" if 0 < len(thrifty) < len(meeting) else ""
    return (
        f"{word}: {_which(meeting)} {plural(len(meeting), 'meets', 'meet')} the bound{least}{doubt}"
    )
