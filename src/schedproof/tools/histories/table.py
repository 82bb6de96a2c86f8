"""Rows under headings, whatever the format that holds them."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from schedproof.tools.histories.cells import Block, Blocks
from schedproof.tools.histories.columns import plain
from schedproof.tools.histories.doubts import Ints
from schedproof.tools.histories.history import RowCount


@dataclass
class Contents:
    """The cells of the columns that are wanted, by their index."""

    columns: dict[int, Blocks]
    lines: list[Ints] = field(default_factory=list)
    counts: list[RowCount] = field(default_factory=list)
    short: list[int] = field(default_factory=list)
    """The lines that end before a column that is wanted."""

    @classmethod
    def empty(cls, wanted: set[int]) -> "Contents":
        return cls({index: Blocks() for index in wanted})

    def add(self, lines: Sequence[int], cells: Mapping[int, Sequence[str]]) -> None:
        """At most `BLOCK_ROWS` rows."""
        self.lines.append(np.array(lines, np.int32))
        for index, blocks in self.columns.items():
            blocks.append(Block.of(cells[index]))


@dataclass(frozen=True, kw_only=True)
class Table(ABC):
    path: Path
    format: str
    headings: list[str]
    header_line: int | None = None
    separator: str | None = None
    """None in a format that has numbers of its own."""
    units: Mapping[int, str] = field(default_factory=dict)
    """Of the columns whose type says what they count."""
    unreadable: frozenset[int] = frozenset()
    """The columns whose type is raw bytes, or a series of numbers or times. They list no GPUs."""

    @property
    def from_slurm(self) -> bool:
        if {"alloctres", "reqtres", "tresalloc", "tresreq"} & set(map(plain, self.headings)):
            return True
        return self.separator == "|" and bool({"JobID", "JobIDRaw", "JOBID"} & set(self.headings))

    @abstractmethod
    def read(self, wanted: set[int], submit: int) -> Contents:
        """`submit` is a column that a job has a value in, and a row of totals has not."""
