"""Steps from chosen states in native code, each for the values of one witness."""

from __future__ import annotations

from array import array
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from schedproof.kernel.native import unknowns
from schedproof.kernel.native.memory import Cells
from schedproof.kernel.search import expansion as ex
from schedproof.kernel.search import packing, rows
from schedproof.kernel.search.native_space import NativeSpace
from schedproof.kernel.search.space import EndingSteps
from schedproof.kernel.search.threads import Worker
from schedproof.kernel.search.unknowns.graph import Column
from schedproof.kernel.search.unknowns.regions import Regions


class Errand(NamedTuple):
    state: int
    witness: int
    events: int
    """A bit for each event to take, as `unknowns.bit_of` gives it."""


class Steps(NamedTuple):
    """An array of each, with an item for each step. Its fates are a row, as in `rows`."""

    sources: Column
    events: Column
    regions: Column
    targets: Column
    marks: Column
    fates: Column

    @staticmethod
    def joined(parts: Sequence[Steps]) -> Steps:
        *columns, fates = zip(*parts, strict=True)
        width = max(each.shape[1] for each in fates)
        padded = [np.pad(each, ((0, 0), (0, width - each.shape[1]))) for each in fates]
        return Steps(*map(np.concatenate, [*columns, padded]))


class WitnessSpace(NativeSpace):
    _emitter = unknowns.AskingEmitter

    def begin(self, regions: Regions) -> None:
        """States get numbers as they are found, and the initial one has 0."""
        self._regions, self._worker = regions, Worker(self._function, regions.table, self._ways)
        self._keep(np.array([self.first_key(0)], np.int64))

    def optimise(self) -> None:
        self._function.optimise()

    def __len__(self) -> int:
        return len(self._keys)

    def steps(self, errands: Sequence[Errand], endings: EndingSteps) -> Steps:
        """In `endings`, a step's state is the place of its errand."""
        worker, (states, *columns) = self._worker, zip(*errands, strict=True)
        for first, column in zip((unknowns.WITNESSES, unknowns.EVENTS), columns, strict=True):
            self._regions.table.view[first : first + len(column)] = array("q", column)
        keys, parts = _holding([self._keys[state] for state in states]), []
        worker.assign(0, len(states))
        while not worker.is_done:
            self._call(worker, self._layout.cells, keys, worker.out)
            if self._regions.failure:
                raise self._regions.failure
            if worker.stop and worker.stop.error is not packing.OutgrewLayout:
                self._fall_back(worker.stop)
            if worker.stop:
                repacked, size = self._widened(worker, _holding(self._keys), len(self), Cells)
                self._keep(np.asarray(repacked.view).reshape(-1, size))
                return self.steps(errands, endings)
            self._collect(worker, endings)
            parts.append(self._written(worker))
        steps = Steps.joined(parts)
        return steps._replace(sources=np.array(states)[steps.sources])

    def _written(self, worker: Worker) -> Steps:
        out, size = worker.out.view, self._layout.cells.view[packing.KEY_WORDS]
        places, row = [], 0
        for _ in range(worker.control.view[ex.COUNT]):
            places.append(row)
            row += rows.KEY + size + out[row + rows.LABEL_WORDS]
        words, starts = np.asarray(out), np.array(places, np.int64)
        keys = _as_bytes(words[starts[:, None] + rows.KEY + np.arange(size)])
        labels, numbers = starts + rows.KEY + size, self._numbers
        targets = [numbers.setdefault(key, len(numbers)) for key in keys]
        self._keys += [*islice(reversed(numbers), len(numbers) - len(self._keys))][::-1]
        codes, live = words[labels + rows.CODE], words[labels + rows.LIVE]
        positions = np.arange(live.max(initial=0))
        return Steps(
            words[starts + rows.SOURCE],
            codes & rows.MAX_EVENTS,
            codes >> rows.EVENT_BITS,
            np.array(targets, np.int64),
            words[labels + rows.ARRIVED] >> rows.COUNT_BITS,
            words[labels[:, None] + rows.FATES + positions] * (positions < live[:, None]),
        )

    def _keep(self, keys: Column) -> None:
        self._keys = _as_bytes(keys)
        self._numbers = {key: number for number, key in enumerate(self._keys)}


def _as_bytes(keys: Column) -> list[bytes]:
    found: list[bytes] = keys.view(f"V{8 * keys.shape[1]}").ravel().tolist()
    return found


def _holding(keys: Sequence[bytes]) -> Cells:
    return Cells.holding(array("q", b"".join(keys)))
