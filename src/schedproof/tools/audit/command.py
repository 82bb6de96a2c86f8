"""`schedproof audit`."""

import sys
from argparse import Namespace
from pathlib import Path

from schedproof.explain.output import say, say_json
from schedproof.explain.terminal import Terminal
from schedproof.inputs import BadInput
from schedproof.tools.audit.auditing import audit
from schedproof.tools.audit.checks import Bounds
from schedproof.tools.audit.report import audit_json, audit_text
from schedproof.tools.audit.window import Window
from schedproof.tools.histories.formats import read_history
from schedproof.tools.histories.read_options import ReadOptions


def run(arguments: Namespace) -> int:
    _refuse_idle_flags(arguments)
    history = read_history(Path(arguments.log), ReadOptions.of(arguments), arguments.endtime)
    waits = dict(arguments.max_wait)
    bounds = Bounds(
        gpus=arguments.gpus or history.gpus,
        is_shared=bool(history.gpus and not arguments.gpus)
        and any(count.key.startswith("other-") for count in history.counts),
        wait=waits.pop("", None),
        wait_by_class=waits,
        overtaken=arguments.max_overtaken,
        growth=Bounds.growth if arguments.max_growth is None else arguments.max_growth,
        grace=arguments.grace,
        evidence=arguments.evidence,
    )
    window = Window.of(history, arguments.starttime, arguments.endtime)
    found = audit(history, bounds, arguments.by, arguments.property, window)
    if arguments.json:
        say_json(audit_json(found))
    else:
        say(audit_text(found, Terminal.of(sys.stdout)))
    return found.status()


def _refuse_idle_flags(arguments: Namespace) -> None:
    """A gate must not pass because its bound was missing, or was never compared."""
    if len(dict(arguments.max_wait)) < len(set(arguments.max_wait)):
        raise BadInput(None, "--max-wait gives two bounds for the same jobs")
    for name, flag, given in (
        ("bounded-wait", "--max-wait", bool(arguments.max_wait)),
        ("bounded-overtaking", "--max-overtaken", arguments.max_overtaken is not None),
        ("steady-backlog", "--max-growth", arguments.max_growth is not None),
    ):
        if name in arguments.property and not given and name != "steady-backlog":
            raise BadInput(None, f"{name} needs its bound: give {flag}")
        if given and arguments.property and name not in arguments.property:
            raise BadInput(None, f"{flag} would never be compared: add --property {name}")
