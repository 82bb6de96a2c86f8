"""`schedproof mutate`."""

import json
import sys
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from schedproof.explain.output import complain_of, say
from schedproof.explain.progress import Progress
from schedproof.explain.terminal import Terminal
from schedproof.inputs import BadInput
from schedproof.project.runner.results import Status
from schedproof.project.suite.discovery import is_plain_python
from schedproof.tools.mutate.campaign import Campaign, mutate
from schedproof.tools.mutate.report import json_report, text_report
from schedproof.tools.mutate.trial import Method
from schedproof.tools.verify.selection import chosen_settings, chosen_subjects, passed_over


def run(arguments: Namespace) -> int:
    try:
        campaign = _campaign(arguments)
    except BadInput as error:
        if arguments.json:
            say([json.dumps({"format": 1, "mutants": [], "error": str(error)})])
        raise
    percent = campaign.percent_caught
    passed = percent is not None and percent >= arguments.min_caught and not campaign.faults
    if arguments.json:
        say([json_report(campaign, arguments.seed)])
    else:
        say(text_report(campaign, Terminal.of(sys.stdout), passed=passed))
    for notice in campaign.notices:
        say(Terminal().lines(f"note: {notice}"), sys.stderr)
    complain_of((), campaign.faults)
    if campaign.faults:
        return Status.FAULT
    return Status.AS_EXPECTED if passed else Status.SHORT if percent is None else Status.CONTRARY


def _campaign(arguments: Namespace) -> Campaign:
    if arguments.count_all and arguments.deciding_only:
        raise BadInput(None, "--count-all cannot go with --deciding-only")
    # `mutate policies.py` can only mean that the policies are to be changed.
    sources = [path for path in arguments.paths if is_plain_python(Path(path))]
    arguments.paths = [path for path in arguments.paths if path not in sources]
    subjects, errors = chosen_subjects(arguments)
    if errors:
        raise errors[0]
    settings = replace(chosen_settings(arguments), engines=tuple(dict.fromkeys(arguments.engine)))
    paths = [Path(source) for source in (*sources, *arguments.source)]
    method = Method(arguments.count_all, arguments.deciding_only, arguments.mutant_seconds)
    with Progress(sys.stderr) as progress:
        campaign = mutate(subjects, paths, arguments.sample, settings, progress.show, method)
    return replace(campaign, notices=(*passed_over(arguments, subjects), *campaign.notices))
