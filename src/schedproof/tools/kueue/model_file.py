"""The text of an imported model. It points at the YAML, so it cannot go stale."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from schedproof.inputs import printable

_ADVICE = """\
# To accept a violation, list it at the end of the file:
#
#   [expect]
#   reclaim = "violated"
"""
_OWN_TABLES = ("expect", "invariants", "claim")
_HEADER = re.compile(r"^[ \t]*\[+[ \t]*[\"']?([\w-]+)", re.MULTILINE)
_PROPERTIES = re.compile(r"^[ \t]*properties[ \t]*=(?:#.*\n|[^\]#])*\].*", re.MULTILINE)


def model_text(model: Path, sources: Sequence[Path], cohort: str, params: Mapping[str, Any]) -> str:
    folder = model.resolve().parent
    paths = [Path(os.path.relpath(each.resolve(), folder)).as_posix() for each in sources]
    lines = [
        f"# Kueue's {printable(cohort)}. The YAML is read again at every check.",
        _ADVICE,
        f"kueue = {_toml(paths)}",
        f"cohort = {_toml(cohort)}",
    ]
    if params:
        lines += ["", "[params]", *(f"{key} = {_toml(value)}" for key, value in params.items())]
    return "\n".join(lines) + "\n"


def with_own_tables(text: str, earlier: str) -> str:
    """The new text, and from the earlier one what the user asks and expects, comments included."""
    headers = list(_HEADER.finditer(earlier))
    ends = [*(each.start() for each in headers[1:]), len(earlier)]
    top = earlier[: headers[0].start()] if headers else earlier
    keys = re.findall(rf"(?m)^[ \t]*(?:{'|'.join(_OWN_TABLES)})[ \t]*[.=].*\n?", top)
    keys += _PROPERTIES.findall(top)
    tables = [
        earlier[h.start() : end]
        for h, end in zip(headers, ends, strict=False)
        if h[1] in _OWN_TABLES
    ]
    head, params, rest = text.partition("\n[params]")
    text = head + "".join(key.rstrip() + "\n" for key in keys) + params + rest
    return text + "".join(f"\n{table.rstrip()}\n" for table in tables)


def _toml(value: object) -> str:
    """JSON's numbers, strings and lists are TOML's too."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
