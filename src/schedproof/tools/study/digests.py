"""Which of the tool's own source files a study's results depend on, and their digests."""

import hashlib
from collections.abc import Iterable
from functools import cache
from pathlib import PurePosixPath

from schedproof.project.cache.installation import tool_files

_DETECTOR = "schedproof/tools/stability/"
_MEASURING_TOOLS = (
    _DETECTOR,
    "schedproof/tools/histories/",
    "schedproof/tools/simulate/",
    "schedproof/tools/study/measuring.py",
)
_FOR_SHOW = ("command", "flags", "workload_flags", "plot", "report", "report_data")


def bears_on_results(name: str) -> bool:
    """`name` is one of `tool_files`. What only reads flags or shows results has no bearing."""
    if name.startswith("schedproof/tools/"):
        return name.startswith(_MEASURING_TOOLS) and PurePosixPath(name).stem not in _FOR_SHOW
    return not name.startswith(("schedproof/cli/", "schedproof/explain/"))


def detector_digest() -> str:
    """Of the code that gives verdicts on stability."""
    return _digest(name for name in tool_files() if name.startswith(_DETECTOR))


@cache
def tool_digest() -> str:
    """Of all that a cell's results can depend on."""
    return _digest(tool_files())


def _digest(names: Iterable[str]) -> str:
    files = tool_files()
    texts = [files[name].read_bytes() for name in names if bears_on_results(name)]
    return hashlib.sha256(b"\0".join(texts).replace(b"\r\n", b"\n")).hexdigest()
