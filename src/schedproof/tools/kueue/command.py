"""`schedproof import`."""

import os
import shlex
import sys
import tomllib
from argparse import Namespace
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from schedproof.explain.output import say
from schedproof.explain.terminal import Terminal
from schedproof.inputs import BadInput, decode, nearest, read_text, shown, write_output
from schedproof.project.kueue.cohorts import Cohort, chosen, cohorts_in, name_list, notes_on
from schedproof.project.kueue.located_yaml import MAX_BYTES
from schedproof.project.kueue.machine import CohortCheck, check_in
from schedproof.project.kueue.manifests import Manifests, read_manifests
from schedproof.project.runner.results import Status
from schedproof.project.suite.located_toml import Entry
from schedproof.tools.kueue.model_file import model_text, with_own_tables
from schedspec.kueue.amounts import amount_in_words
from schedspec.words import counted

_FROM_STDIN = "kueue.yaml"


def run(arguments: Namespace) -> int:
    into = Path(arguments.into)
    sources = [into / _FROM_STDIN if name == "-" else Path(name) for name in arguments.files]
    sources = list(dict.fromkeys(sources))
    texts = {into / _FROM_STDIN: _stdin()} if "-" in arguments.files else {}
    manifests = read_manifests(sources, {path.resolve(): text for path, text in texts.items()})
    cohorts = cohorts_in(manifests)
    wanted = [chosen(manifests, arguments.cohort)] if arguments.cohort else list(cohorts.values())
    _refuse_unknown(arguments, wanted)
    checks: dict[Path, CohortCheck] = {}
    for cohort in wanted:
        if (params := _params(arguments, cohort)) is not None:
            path = into / f"{cohort.name.replace('/', '_')}.toml"
            texts[path] = model_text(path, sources, cohort.name, params)
            checks[path] = _check(manifests, cohort, path, texts[path])
    if not checks:
        raise BadInput(None, "no cohort has the queues, the resource and the flavor together")
    _write(texts, arguments.force)
    terminal = Terminal.of(sys.stdout)
    for path, check in checks.items():
        say(terminal.lines(f"Wrote {shown(path)}", style="bold"))
        for text in (check.machine.scope, *_parts(check)):
            say(terminal.indented(text))
    notes = [*notes_on(manifests, cohorts)]
    if skipped := [each.name for each in wanted if _params(arguments, each) is None]:
        notes.append(f"no model of {name_list(skipped)}, which lacks what the flags choose")
    if arguments.flatten:
        notes.append("--flatten is no longer needed: a tree of cohorts is checked as it is")
    for note in notes:
        say(terminal.lines(f"note: {note}"))
    target = next(iter(checks)) if len(checks) == 1 else into
    say(["", f"Next: schedproof verify {shlex.quote(shown(target))}"])
    return Status.AS_EXPECTED


def _stdin() -> str:
    path, data = Path("stdin"), sys.stdin.buffer.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise BadInput(path, f"the input is over the limit of {MAX_BYTES >> 20} MiB")
    return decode(path, data)


def _refuse_unknown(arguments: Namespace, cohorts: Sequence[Cohort]) -> None:
    queues = [queue for cohort in cohorts for queue in cohort.queues]
    slots = [slot for queue in queues for slot in queue.quotas]
    for noun, names, valid in (
        ("is", arguments.queue, [queue.name for queue in queues]),
        ("has the resource", [arguments.resource], sorted({resource for resource, _ in slots})),
        ("has the flavor", [arguments.flavor], sorted({flavor for _, flavor in slots})),
    ):
        for name in (name for name in names if name is not None and name not in valid):
            raise BadInput(None, f"no active ClusterQueue {noun} '{name}'. {nearest(name, valid)}")


def _params(arguments: Namespace, cohort: Cohort) -> dict[str, Any] | None:
    """None if the flags leave nothing of this cohort."""
    queues = [
        queue.name
        for queue in cohort.queues
        if queue.name in arguments.queue or not arguments.queue
        if any(
            arguments.resource in (None, r) and arguments.flavor in (None, f)
            for r, f in queue.quotas
        )
    ]
    params = {
        "release": arguments.kueue_release,
        "workloads": arguments.workloads,
        "resource": arguments.resource,
        "flavor": arguments.flavor,
        "queues": queues if len(queues) < len(cohort.queues) else None,
    }
    return {key: value for key, value in params.items() if value} if queues else None


def _check(manifests: Manifests, cohort: Cohort, path: Path, text: str) -> CohortCheck:
    params = Entry(path, text, (), tomllib.loads(text)).get("params")
    return check_in(manifests, cohort, tuple(params.entries()) if params else ())


def _write(texts: Mapping[Path, str], force: bool) -> None:
    """Nothing is written unless all of it may be. What a model expects is kept."""
    final = {}
    for path, text in texts.items():
        earlier = read_text(path, MAX_BYTES) if os.path.lexists(path) else None
        final[path] = with_own_tables(text, earlier) if earlier and path.suffix == ".toml" else text
        if earlier not in (None, final[path]) and not force:
            raise BadInput(path, "this file is there and differs. --force replaces it.")
    for path, text in final.items():
        write_output(path, text)


def _parts(check: CohortCheck) -> Iterator[str]:
    """Every kind of workload that has a chosen size, and whether other sizes follow."""
    layout = check.layout
    for choice in check.choices:
        queues: dict[str, dict[str, list[int]]] = {}
        for queue, request, priority in sorted(choice.kinds):
            asks = zip(layout.resources, request, strict=True)
            size = " + ".join(amount_in_words(name, amount) for name, amount in asks if amount)
            queues.setdefault(layout.queues[queue], {}).setdefault(size, []).append(priority)
        sharing: dict[str, list[str]] = {}
        for name, kinds in queues.items():
            words = (f"{size} at {'/'.join(map(str, levels))}" for size, levels in kinds.items())
            sharing.setdefault(", ".join(words), []).append(name)
        runs = "calm runs" if choice.is_calm else "every run"
        listing = "; ".join(f"in {name_list(names)}: {kinds}" for kinds, names in sharing.items())
        yield f"- {runs} of {counted(choice.workloads, 'live workload')}, {listing}"
    if check.plan:
        yield "- then every size that could fit, for as many workloads as the budget allows"
