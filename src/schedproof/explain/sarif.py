"""SARIF 2.1.0, for code scanning: what was not as expected, at the lines that it concerns."""

import hashlib
import json
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote

from schedproof.explain.failures import headline, particulars, places
from schedproof.explain.story.narrator import blames_in
from schedproof.inputs import printable
from schedproof.project.runner.results import Place, Status, Verification

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_ROOT = "%SRCROOT%"
_OWN_RULES = {
    "schedproof/weakened": "No guarantee is weaker than in the baseline",
    "schedproof/bad-input": "Every model, proof script and trace can be checked",
}


@dataclass(frozen=True)
class _Alert:
    rule: str
    level: str
    text: str
    places: Sequence[Place]
    identity: str
    """Stays the same when lines move, so that an alert is followed from commit to commit."""


def sarif_report(outcome: Verification, baseline: Path | None) -> str:
    root, alerts = _repository(), list(_alerts(outcome, baseline))
    checked = [result.property for result in outcome.results]
    rules = list(dict.fromkeys([*checked, *(alert.rule for alert in alerts)]))
    troubles = [*outcome.faults, *(str(error) for error in outcome.errors)]
    if outcome.results and outcome.settles_nothing():
        troubles.append("nothing was settled")
    seen: Counter[str] = Counter()
    run = {
        "tool": {
            "driver": {
                "name": "schedproof",
                "version": version("schedproof"),
                "rules": [_rule(name) for name in rules],
            }
        },
        "invocations": [
            {
                "executionSuccessful": not troubles,
                "exitCode": int(outcome.status()),
                "toolExecutionNotifications": [
                    {"level": level, "message": _message(text)}
                    for level, texts in (("error", troubles), ("warning", outcome.notices))
                    for text in dict.fromkeys(texts)
                ],
            }
        ],
        "originalUriBaseIds": {_ROOT: {"uri": root.as_uri().removesuffix("/") + "/"}},
        "results": [_result(alert, rules.index(alert.rule), root, seen) for alert in alerts],
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=1) + "\n"


def _alerts(outcome: Verification, baseline: Path | None) -> Iterator[_Alert]:
    for result in outcome.results:
        passed = result.status() is Status.AS_EXPECTED
        if not passed or result.warnings:
            lines = [f"{result.subject}: {headline(result)}.", *particulars(result)]
            lines += [f"{b.opening} {b.where}: {b.text}" for b in blames_in(result.story)]
            level = "warning" if passed else "error"
            yield _Alert(result.property, level, "\n".join(lines), places(result), result.subject)
    for each in outcome.weakenings or ():
        where = each.places or [Place(str(baseline), 1)]
        identity = f"{each.subject} {each.property}"
        yield _Alert("schedproof/weakened", "error", str(each), where, identity)
    for error in outcome.errors:
        if error.path:
            where = [Place(str(error.path), error.line or 1)]
            yield _Alert("schedproof/bad-input", "error", error.message, where, error.message)


def _rule(name: str) -> dict[str, Any]:
    purpose = _OWN_RULES.get(name, f"The verdict on {printable(name)} is as expected")
    advice = "Run `schedproof verify` on the file that the alert names, for the whole story."
    return {
        "id": printable(name),
        "shortDescription": {"text": purpose},
        "fullDescription": {"text": f"{purpose}."},
        "help": {"text": advice},
        "defaultConfiguration": {"level": "error"},
    }


def _result(alert: _Alert, index: int, root: Path, seen: Counter[str]) -> dict[str, Any]:
    locations = [_location(place, root) for place in dict.fromkeys(alert.places)]
    identity = hashlib.sha256(ascii((alert.rule, alert.identity)).encode()).hexdigest()
    seen[identity] += 1
    return {
        "ruleId": printable(alert.rule),
        "ruleIndex": index,
        "level": alert.level,
        "message": _message(alert.text),
        "locations": locations[:1],
        "relatedLocations": [{"id": n, **each} for n, each in enumerate(locations[1:], 1)],
        "partialFingerprints": {
            "check/v1": identity,
            # GitHub reads only this one. Left out, it becomes a hash of the line's text, and two
            # models that fail on one line of a policy become one alert.
            "primaryLocationLineHash": f"{identity[:16]}:{seen[identity]}",
        },
    }


def _message(text: str) -> dict[str, str]:
    """In a message, braces mark placeholders and "[text](target)" is a link."""
    plain = re.sub(r"[{}]", r"\g<0>\g<0>", printable(text))
    return {"text": plain.replace("](", "] (")}


def _location(place: Place, root: Path) -> dict[str, Any]:
    path = Path(os.path.abspath(place.file))  # noqa: PTH100 (it follows no link)
    artifact = {"uri": path.as_uri()}
    if path.is_relative_to(root):
        artifact = {
            "uri": quote(os.fsencode(path.relative_to(root).as_posix())),
            "uriBaseId": _ROOT,
        }
    return {"physicalLocation": {"artifactLocation": artifact, "region": {"startLine": place.line}}}


def _repository() -> Path:
    """Code scanning takes paths from the top of the checkout, wherever the suite lies in it."""
    here = Path.cwd()
    return next((folder for folder in (here, *here.parents) if (folder / ".git").exists()), here)
