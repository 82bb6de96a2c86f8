"""One column of a table, as text."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from schedproof.inputs import BadInput
from schedproof.tools.histories.history import Floats

MISSING = frozenset(
    {"", "-", "--", "\\n", "#n/a", "n/a", "na", "<na>", "nan", "nat", "nil", "none", "null"}
    | {"(null)", "unknown", "unlimited", "infinite", "partition_limit", "invalid", "not_set"}
)
_LONGEST = 200


@dataclass(frozen=True)
class ColumnCells:
    path: Path
    field: str
    heading: str
    texts: list[str]
    lines: list[int]
    unit: str | None = None
    """What the heading or the user says that bare numbers count."""

    @cached_property
    def present(self) -> list[str]:
        """The distinct values, in the file's order."""
        values = [text for text in dict.fromkeys(self.texts) if text.lower() not in MISSING]
        longest = max(values, key=len, default="")
        if len(longest) > _LONGEST and self.field != "need":
            raise self.wrong(longest, f"is longer than {_LONGEST} characters")
        return values

    def convert(self, parse: Callable[[str], float]) -> Floats:
        """NaN where a value is missing. `parse` raises ValueError with the end of a sentence."""
        values = {}
        for text in self.present:
            try:
                values[text] = parse(text)
            except ValueError as error:
                raise self.wrong(text, str(error)) from None
        return self.spread(values)

    def spread(self, values: Mapping[str, float]) -> Floats:
        return np.array([values.get(text, np.nan) for text in self.texts], np.float64)

    def wrong(self, text: str, problem: str) -> BadInput:
        value = text if len(text) <= 60 else f"{text[:57]}..."
        line = self.lines[self.texts.index(text)]
        return BadInput(self.path, f"'{value}' in column '{self.heading}' {problem}", line)
