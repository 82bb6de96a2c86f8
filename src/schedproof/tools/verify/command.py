"""`schedproof verify`."""

import pickle
import sys
import time
from argparse import Namespace
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from schedproof.explain.coverage_report import coverage_json, coverage_text
from schedproof.explain.json_report import json_report
from schedproof.explain.output import complain_of, say
from schedproof.explain.progress import Progress
from schedproof.explain.story.narrator import Storyteller
from schedproof.explain.terminal import Terminal
from schedproof.explain.verdict_table import summary, text_report
from schedproof.inputs import BadInput
from schedproof.project.runner.gate import verify
from schedproof.project.runner.results import Verification
from schedproof.project.runner.settings import ENGINES, Settings
from schedproof.tools.verify.report_files import check_targets, write_reports
from schedproof.tools.verify.selection import chosen_settings, chosen_subjects, passed_over


def run(arguments: Namespace) -> int:
    started = time.monotonic()
    terminal = Terminal.of(sys.stdout)
    may_write = False
    try:
        check_targets(arguments)
        may_write = True
        outcome = _outcome(arguments)
    except BadInput as error:
        outcome = Verification(errors=(error,))
    seconds = time.monotonic() - started
    if may_write:
        outcome += Verification(errors=write_reports(arguments, outcome, seconds))
    if arguments.pickle_to:
        Path(arguments.pickle_to).write_bytes(pickle.dumps(outcome))
    if arguments.json:
        more = {"coverage": coverage_json(outcome.coverage)} if arguments.coverage else {}
        say([json_report(outcome, arguments.seed, more)])
    else:
        say(text_report(outcome, terminal, verbose=arguments.verbose))
        if arguments.coverage and outcome.results:
            say(["", *coverage_text(outcome.coverage, terminal, verbose=arguments.verbose)])
    for notice in outcome.notices:
        say(Terminal().lines(f"note: {notice}"), sys.stderr)
    complain_of(outcome.errors, outcome.faults)
    if outcome.results and not arguments.json:
        say(["", *summary(outcome, terminal, seconds)])
    return outcome.status()


def _outcome(arguments: Namespace) -> Verification:
    _check_flags(arguments)
    baselines = {}
    if arguments.baseline:
        from schedproof.project.baselines.comparison import against_each, read_baseline

        baselines = {name: read_baseline(Path(name)) for name in arguments.baseline}
    subjects, errors = chosen_subjects(arguments)
    outcome = Verification(errors=tuple(errors), notices=passed_over(arguments, subjects))
    if subjects:
        with Progress(sys.stderr) as progress:
            outcome += verify(subjects, _settings(arguments), progress.show)
    # A subject that could not be checked would only be reported a second time, as gone.
    if baselines and not (outcome.errors or outcome.faults):
        outcome = replace(outcome, weakenings=against_each(baselines, outcome))
    return outcome


def _check_flags(arguments: Namespace) -> None:
    engines = arguments.engine or ENGINES
    chosen = " or ".join(dict.fromkeys(engines))
    if arguments.deepen and "explore" not in engines:
        raise BadInput(None, f"--deepen searches, so it cannot go with --engine {chosen}")
    if (arguments.recheck or arguments.export_smt) and "prove" not in engines:
        raise BadInput(None, f"--engine {chosen} has no proofs to recheck or export")
    if arguments.coverage and "explore" not in engines:
        raise BadInput(None, f"--coverage measures searches, and {chosen} makes none")
    if arguments.coverage and (arguments.deepen or arguments.cluster):
        raise BadInput(None, "--coverage cannot go with --deepen or --cluster")
    if arguments.coverage and all(at[2] is None for at in run.__code__.co_positions()):
        raise BadInput(None, "--coverage needs columns; run Python without no_debug_ranges")
    if arguments.recheck and find_spec("cvc5") is None:
        raise BadInput(None, "--recheck needs cvc5. Install schedproof with its extra, [cvc5].")
    if arguments.export_smt:
        try:
            Path(arguments.export_smt).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise BadInput(arguments.export_smt, f"cannot be made: {error.strerror}") from None


def _settings(arguments: Namespace) -> Settings:
    budgets = chosen_settings(
        arguments,
        reduce=not arguments.no_reduce,
        cache=not (arguments.no_cache or arguments.coverage),
        recheck=arguments.recheck,
        export=Path(arguments.export_smt) if arguments.export_smt else None,
    )
    return replace(
        budgets,
        engines=tuple(dict.fromkeys(arguments.engine)),
        properties=tuple(dict.fromkeys(arguments.property)),
        by=arguments.by,
        save=arguments.save,
        coverage=arguments.coverage,
        deepen=arguments.deepen,
        cluster=arguments.cluster,
        narrator=Storyteller(),
    )
