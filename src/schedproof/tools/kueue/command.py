"""`schedproof import`."""

import os
import shlex
import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path

from schedproof.explain.output import say
from schedproof.explain.terminal import Terminal
from schedproof.inputs import (
    BadInput,
    decode,
    nearest,
    read_text,
    shown,
    write_output,
)
from schedproof.project.runner.results import Status
from schedproof.tools.kueue.located_yaml import MAX_BYTES
from schedproof.tools.kueue.manifests import Manifests
from schedproof.tools.kueue.model_file import model_text
from schedproof.tools.kueue.reduction import Reduction, Selection, name_list, reductions
from schedproof.tools.kueue.scope import CohortScope, choose


def run(arguments: Namespace) -> int:
    manifests, sources = Manifests(), []
    for path, text in _inputs(arguments.files):
        manifests.read(path, text)
        sources.append(path.name)
    for name in arguments.queue:
        if name not in manifests.queues:
            raise BadInput(None, f"no ClusterQueue is '{name}'. {nearest(name, manifests.queues)}")
    wishes = Selection(
        cohort=arguments.cohort,
        resource=arguments.resource,
        flavor=arguments.flavor,
        flatten=arguments.flatten,
    )
    found, skipped = reductions(manifests, wishes)
    models: dict[Path, tuple[Reduction, CohortScope]] = {}
    for reduction in found:
        path = Path(arguments.into) / f"{reduction.name.replace('/', '_')}.toml"
        if scope := choose(reduction, manifests, arguments.workloads, arguments.queue):
            models[path] = reduction, scope
        else:
            skipped.append(reduction.name)
    if not models:
        raise BadInput(
            None,
            f"no queue of {name_list(skipped)} can admit anything: each is stopped or has no quota "
            "to use. If a Cohort holds the quota, give its file too.",
        )
    _write({path: model_text(*model, sources) for path, model in models.items()}, arguments.force)
    terminal = Terminal.of(sys.stdout)
    for path, (reduction, scope) in models.items():
        say(terminal.lines(f"Wrote {shown(path)}", style="bold"))
        for label, text in _summary(reduction, scope, manifests):
            lines = terminal.lines(text, indent=12)
            say(f"  {'' if index else label:<10}{line}" for index, line in enumerate(lines))
    for note in _notes(manifests, skipped):
        say(terminal.lines(f"note: {note}"))
    target = next(iter(models)) if len(models) == 1 else Path(arguments.into)
    say(["", f"Next: schedproof verify {shlex.quote(shown(target))}"])
    return Status.AS_EXPECTED


def _inputs(names: Sequence[str]) -> Iterator[tuple[Path, str]]:
    for name in dict.fromkeys(names):
        if name == "-":
            path, data = Path("stdin"), sys.stdin.buffer.read(MAX_BYTES + 1)
            if len(data) > MAX_BYTES:
                raise BadInput(path, f"the input is over the limit of {MAX_BYTES >> 20} MiB")
            yield path, decode(path, data)
            continue
        paths = [Path(name)]
        if os.path.isdir(name):  # noqa: PTH112 (it never raises)
            suffixes = (".yaml", ".yml", ".json")
            paths = sorted(path for path in paths[0].iterdir() if path.suffix.lower() in suffixes)
            if not paths:
                raise BadInput(name, "this folder has no .yaml, .yml or .json file")
        yield from ((path, read_text(path, MAX_BYTES)) for path in paths)


def _write(texts: dict[Path, str], force: bool) -> None:
    """Nothing is written unless all of it may be."""
    for path, text in texts.items():
        if not force and os.path.lexists(path) and read_text(path, MAX_BYTES) != text:
            raise BadInput(path, "this file is there and differs. --force replaces it.")
    for path, text in texts.items():
        write_output(path, text)


def _summary(
    reduction: Reduction, scope: CohortScope, manifests: Manifests
) -> list[tuple[str, str]]:
    quotas = [f"{name} {reduction.queues[name]['nominalQuota']}" for name in scope.needs]
    quotas += [f"the cohort {reduction.cohort_quota}"] if reduction.cohort_quota else []
    rules = f"fair sharing, {' then '.join(reduction.fair_sharing)}"
    needs = "; ".join(f"{', '.join(map(str, n))} in {name}" for name, n in scope.needs.items())
    priorities = ", ".join(f"{value} ({origin})" for value, origin in scope.priorities.items())
    unused = [name for name, value in manifests.classes.items() if value not in scope.priorities]
    rows = [
        ("models", f"{reduction.resource} in the flavor {reduction.flavor}"),
        ("", f"nominal {reduction.unit}: {', '.join(quotas)}"),
        ("", rules if reduction.fair_sharing else "classic preemption"),
        ("scope", f"at most {scope.workloads} live workloads, of any duration"),
        ("", f"needs {needs}"),
        ("", f"priorities {priorities}" + (f", but not {name_list(unused)}" if unused else "")),
    ]
    if not any(reduction.queues[name]["nominalQuota"] for name in scope.needs):
        rows.append(("", "no queue has nominal quota, so reclaim is not asked"))
    left_out = (*reduction.left_out, *scope.left_out)
    return rows + [("" if index else "left out", text) for index, text in enumerate(left_out)]


def _notes(manifests: Manifests, skipped: Sequence[str]) -> Iterator[str]:
    if not manifests.has_configuration:
        weighted = any(queue.weight is not None for queue in manifests.queues.values())
        yield (
            "the input has no Configuration, so fair sharing is taken to be off"
            + (" and the weights do nothing" if weighted else "")
            + ". To include it: kubectl get configmap -n kueue-system kueue-manager-config -o yaml"
        )
    if skipped:
        yield f"no model of {name_list(skipped)}: no chosen queue there can admit the resource"
    if manifests.unread:
        yield f"not read: {name_list(f'{n} {kind}' for kind, n in manifests.unread.items())}"
