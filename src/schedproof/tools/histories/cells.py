"""One column of a table, as text. It is held in blocks, since a string a cell is too costly."""

import re
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import compress, count, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from schedproof.inputs import BadInput
from schedproof.tools.histories.doubts import Floats, Ints, Mask

MISSING = frozenset(
    {"", "-", "--", "\\n", "#n/a", "n/a", "na", "<na>", "nan", "nat", "nil", "none", "null"}
    | {"(null)", "unknown", "unlimited", "infinite", "partition_limit", "invalid", "not_set"}
)
BLOCK_ROWS = 1024
"""Few enough to stay in the processor's cache."""
_IN_ORDER = np.arange(BLOCK_ROWS, dtype=np.uint16)
_SAMPLE = 64
_LONGEST = 200
_LONGEST_NAME = 100


class Block(NamedTuple):
    joined: str
    """Its texts, parted by NUL, which no log holds. One that many cells have stands once."""
    codes: NDArray[np.uint16]
    """For each cell, which text it has."""

    @classmethod
    def of(cls, cells: Sequence[str]) -> "Block":
        if cells[0] == cells[-1] and cells.count(cells[0]) == len(cells):
            return cls(cells[0].strip(), np.zeros(len(cells), np.uint16))
        if len(set(cells[:_SAMPLE])) > _SAMPLE * 3 // 4:
            return cls("\0".join(map(str.strip, cells)), _IN_ORDER[: len(cells)])
        index = dict(zip(dict.fromkeys(cells), count()))
        codes = np.fromiter(map(index.__getitem__, cells), np.uint16, len(cells))
        return cls("\0".join(map(str.strip, index)), codes)

    @property
    def texts(self) -> list[str]:
        return self.joined.split("\0")

    @property
    def cells(self) -> list[str]:
        return list(map(self.texts.__getitem__, self.codes.tolist()))


class Blocks:
    """They share two buffers, whose memory goes back to the system when the column is done with."""

    def __init__(self) -> None:
        self._text, self._codes, self._ends = bytearray(), array("H"), [(0, 0)]

    def append(self, block: Block) -> None:
        self._text += block.joined.encode(errors="replace")
        self._codes.frombytes(block.codes.tobytes())
        self._ends.append((len(self._text), len(self._codes)))

    def __iter__(self) -> Iterator[Block]:
        codes = np.frombuffer(self._codes, np.uint16)
        for (text, row), (text_end, row_end) in pairwise(self._ends):
            yield Block(self._text[text:text_end].decode(), codes[row:row_end])


@dataclass(frozen=True)
class ColumnCells:
    path: Path
    field: str
    heading: str
    blocks: Blocks
    lines: Ints
    unit: str | None = None
    """What the heading or the user says that bare numbers count."""

    def present(self, having: str = "") -> Iterator[str]:
        """Its values, some more than once. Blocks that lack the pattern `having` are skipped."""
        for block in self.blocks:
            if re.search(having, block.joined):
                yield from (t for t in block.texts if self._fits(t) and t.lower() not in MISSING)

    def _fits(self, text: str) -> bool:
        """A list of resources may be long."""
        return len(text) <= _LONGEST or self.field == "need"

    def convert(
        self,
        parse: Callable[[str], float],
        quick: Callable[[list[str]], Floats | None] = lambda texts: None,
    ) -> Floats:
        """NaN where a value is missing. `parse` raises ValueError with the end of a sentence.

        `quick` gives what `parse` would for many texts at once, or None if any is unusual or
        missing.
        """

        @lru_cache(1 << 15)
        def checked(text: str) -> float:
            if not self._fits(text):
                raise self.wrong(text, f"is longer than {_LONGEST} characters")
            try:
                return parse(text)
            except ValueError as error:
                raise self.wrong(text, str(error)) from None

        def of_block(block: Block) -> Floats:
            texts = block.texts
            if (found := quick(texts)) is not None:
                return found[block.codes]
            there = [text.lower() not in MISSING for text in texts]
            values = np.full(len(there), np.nan)
            if texts := list(compress(texts, there)):
                found = None if all(there) else quick(texts)
                values[there] = list(map(checked, texts)) if found is None else found
            return values[block.codes]

        return self._filled(np.empty(len(self.lines)), of_block)

    def _filled(self, values: NDArray[Any], of_block: Callable[[Block], Any]) -> NDArray[Any]:
        done = 0
        for block in self.blocks:
            values[done : done + len(block.codes)] = of_block(block)
            done += len(block.codes)
        return values

    def missing(self) -> Mask:
        return np.isnan(self.convert(lambda text: 0))

    def among(self, texts: frozenset[str]) -> Mask:
        """`texts` are in lower case."""
        return self._filled(
            np.empty(len(self.lines), np.bool_),
            lambda block: np.array([text.lower() in texts for text in block.texts])[block.codes],
        )

    def numbered(self) -> tuple[Ints, tuple[str, ...]]:
        """Each cell's index among the distinct texts, and those texts."""
        names = in_order({text for block in self.blocks for text in block.texts})
        index = dict(zip(names, count()))
        codes = self._filled(
            np.empty(len(self.lines), np.min_scalar_type(len(names))),
            lambda block: np.array([index[text] for text in block.texts])[block.codes],
        )
        return codes, tuple(name or "(none)" for name in names)

    def encoded(self) -> NDArray[np.bytes_]:
        def of_block(block: Block) -> NDArray[np.bytes_]:
            texts = block.joined.encode(errors="replace").split(b"\0")
            width = min(max(map(len, texts)), _LONGEST_NAME) or 1
            return np.array(texts, f"S{width}")[block.codes]

        return np.concatenate([of_block(block) for block in self.blocks])

    def equals(self, other: "ColumnCells") -> bool:
        return all(a.cells == b.cells for a, b in zip(self.blocks, other.blocks, strict=True))

    def text_at(self, row: int) -> str:
        for block in self.blocks:
            if row < len(block.codes):
                return block.cells[row]
            row -= len(block.codes)
        raise IndexError(row)

    def wrong(self, text: str, problem: str) -> BadInput:
        value = text if len(text) <= 60 else f"{text[:57]}..."
        cells = (cell for block in self.blocks for cell in block.cells)
        line = next(int(line) for line, cell in zip(self.lines, cells, strict=True) if cell == text)
        return BadInput(self.path, f"'{value}' in column '{self.heading}' {problem}", line)


def in_order(names: Iterable[str]) -> list[str]:
    """With 2 before 10."""
    return sorted(names, key=lambda name: (len(name) if name.isdigit() else 99, name))


def all_match(pattern: str, texts: list[str]) -> bool:
    return bool(re.fullmatch(f"(?:{pattern}\0)*+", "\0".join(texts) + "\0", re.ASCII))
