"""The object that `--json` prints. Keys may be added; none is ever changed or taken away."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from schedproof.explain.story.narrator import blames_in
from schedproof.inputs import shown
from schedproof.project.baselines.scope_wording import WORDING
from schedproof.project.runner.results import Result, Status, Verification


def json_report(outcome: Verification, seed: int, more: Mapping[str, Any] | None = None) -> str:
    errors = [
        {
            "file": error.path and shown(Path(error.path)),
            "line": error.line,
            "message": error.message,
        }
        for error in outcome.errors
    ]
    report = {
        "format": 1,
        "wording": WORDING,
        "results": [_result(result) for result in outcome.results],
        "errors": errors,
        "faults": outcome.faults,
        "skipped": outcome.skipped,
        "notices": outcome.notices,
        "cached": [index for index, result in enumerate(outcome.results) if result.cached],
        "weakened": [
            {"subject": each.subject, "property": each.property, "cause": each.cause}
            for each in outcome.weakenings or ()
        ],
        "seed": seed,
        "status": int(outcome.status()),
        **(more or {}),
    }
    return json.dumps(report, indent=1)


def _result(result: Result) -> dict[str, Any]:
    waits = result.worst_wait
    return {
        "subject": result.subject,
        "property": result.property,
        "claim": result.claim,
        "verdict": result.verdict,
        "expected": result.expected,
        "engine": result.engine,
        "scope": result.scope,
        "states": result.states,
        "worst_wait": None if waits is None else {str(key): waits[key] for key in sorted(waits)},
        "wait_bound": result.wait_bound,
        "trace": result.trace,
        "as_expected": result.status() is Status.AS_EXPECTED,
        "reason": result.reason or None,
        "mismatch": result.mismatch or None,
        "notes": result.notes,
        "warnings": result.warnings,
        "worst_wait_by": None if waits is None else result.classes,
        "worst_wait_scope": None if waits is None else result.worst_wait_scope,
        "extent": result.extent and asdict(result.extent),
        "places": [asdict(place) for place in result.places],
        "blame": [asdict(blame) for blame in blames_in(result.story)],
        "deepest_jobs": result.deepest_jobs,
        "beyond_scope_trace": result.beyond_scope_trace,
    }
