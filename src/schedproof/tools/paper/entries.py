"""Each result with its statement, under the key by which LaTeX asks for it."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from zlib import crc32

from schedproof.explain.story.data import Story
from schedproof.kernel.findings import Verdict
from schedproof.project.runner.results import Result
from schedproof.tools.paper import tex
from schedproof.tools.paper.statements import Statement

_RESERVED = ("all", "tools")
_LONGEST_KEY = 160
_PLACE = re.compile(r" \([^()]*\.py:\d+\)|, at [^,]*\.py:\d+(?=\.?$)| on line \d+")


@dataclass(frozen=True)
class PaperEntry:
    key: str
    statement: Statement
    result: Result
    obligations: int = 0

    @property
    def story(self) -> Story | None:
        is_told = self.result.verdict is Verdict.VIOLATED and self.result.story
        return Story.from_json(self.result.story) if is_told else None

    @property
    def scope(self) -> str:
        return placeless(self.result.scope)

    @property
    def most_items(self) -> str:
        """Such as "at most 4 items", for a theorem that holds only of short sequences."""
        return "".join(re.findall(r", sequences of (at most \d+ items?)", self.scope))

    @property
    def typeset_scope(self) -> str:
        """In one paragraph, for a table."""
        if not self.statement.is_theorem:
            return tex.prose(self.scope)
        lengths = f"; sequences of {self.most_items}" * bool(self.most_items)
        _, mark, limits = self.scope.partition("; ")
        return self.statement.sentence.domain + tex.text(lengths + mark + limits)

    @property
    def typeset_wait_scope(self) -> str:
        """That of the worst waits, which a search found even where the verdict is a proof."""
        return tex.prose(placeless(self.result.worst_wait_scope))

    @property
    def title(self) -> str:
        statement = self.statement
        return statement.claim or (statement.property if statement.is_theorem else self.key)


def placeless(words: str) -> str:
    """Without line numbers, which an edit to a comment would change."""
    return _PLACE.sub("", words)


def keys_of(statements: Sequence[Statement]) -> list[str]:
    """Such as "gangs.drain.no-starvation". Each is also the name of a file."""
    keys = []
    for statement in statements:
        parts = PurePosixPath(statement.subject).with_suffix("").parts
        parts = parts[1:] if parts[0] in ("models", "proofs") and parts[1:] else parts
        keys.append(".".join(map(slug, (*parts, statement.property)))[:_LONGEST_KEY])
    uses = Counter(key.lower() for key in keys)
    return [
        key if uses[key.lower()] == 1 else f"{key}-{_tag(statement)}"
        for key, statement in zip(keys, statements, strict=True)
    ]


def short_keys(entries: Sequence[PaperEntry]) -> dict[str, str]:
    """Claims and the names of theorems, wherever they name one result."""
    named: dict[str, set[str]] = {}
    for entry in entries:
        statement = entry.statement
        for name in filter(None, (statement.claim, statement.is_theorem and statement.property)):
            named.setdefault(slug(str(name)), set()).add(entry.key)
    return {
        name: min(keys) for name, keys in named.items() if len(keys) == 1 and name not in _RESERVED
    }


def slug(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]+", "-", name)


def _tag(statement: Statement) -> str:
    return f"{crc32(ascii((statement.subject, statement.property)).encode()):08x}"
