"""A counterexample as Python values."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import make_dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from schedproof.project.traces import itf
from schedproof.project.traces.itf_values import BadValue, Decoder, encode
from schedspec import Event, Machine, State


class Trace:
    """`events[i]` leads from `states[i]` to `states[i + 1]`. `events[loop:]` repeat for ever.

    The trace of a theorem has no events, and one state: the arguments by name.
    """

    __module__ = "schedproof"

    def __init__(
        self, document: Mapping[str, Any], path: Path | None, machine: Machine[Any, Any] | None
    ) -> None:
        self.path = path
        """The ITF file, if there is one."""
        self.loop: int | None = document.get("loop")
        self._document, self._machine = document, machine

    @property
    def events(self) -> tuple[Any, ...]:
        return () if self._is_theorem else tuple(row["event"] for row in self._rows[1:])

    @property
    def states(self) -> tuple[Any, ...]:
        return tuple(row if self._is_theorem else row["state"] for row in self._rows)

    def save(
        self, path: str | os.PathLike[str], *, model: str | os.PathLike[str] | None = None
    ) -> None:
        """Write it as ITF. To be replayed, a trace from `check` must name a `model` file."""
        target, meta = Path(path), dict(self._document["#meta"])
        home = self.path.parent if self.path else Path()
        for key in meta.keys() & {"model", "script"}:
            meta[key] = itf.relative(home / meta[key], target)
        if "survivors" in meta:
            meta["survivors"] = [itf.relative(home / each, target) for each in meta["survivors"]]
        if model is not None:
            meta["model"] = itf.relative(Path(model), target)
        itf.save(target, {**self._document, "#meta": meta})

    def __repr__(self) -> str:
        loop = "" if self.loop is None else f", repeating from {self.loop}"
        return f"<Trace of {len(self._document['states']) - 1} events{loop}>"

    @property
    def _is_theorem(self) -> bool:
        return "theorem" in self._document["#meta"]

    @cached_property
    def _rows(self) -> list[dict[str, Any]]:
        rows = [
            {key: row[key] for key in self._document["vars"]} for row in self._document["states"]
        ]
        if not self._is_theorem:
            del rows[0]["event"]  # None leads to the first state.
        machine = self._machine
        known = (
            Decoder([machine.initial, *machine.events]) if machine else Decoder((), [State, Event])
        )
        with suppress(BadValue):
            values = _decoded(rows, known)
            # A class of the user's may only have the name of one of schedspec's.
            if [{key: encode(item) for key, item in row.items()} for row in values] == rows:
                return values
        return _decoded(rows, _Lookalikes(()))


def _decoded(rows: list[dict[str, Any]], decoder: Decoder) -> list[dict[str, Any]]:
    return [{key: decoder.decode(data) for key, data in row.items()} for row in rows]


class _Lookalikes(Decoder):
    """For classes that are not loaded here: a record keeps its fields, and a member its name."""

    def decode(self, data: Any) -> Any:
        match data:
            case {"tag": str(tag), "value": dict(content)} if tag != "NoneType":
                return _record(tag, *content)(*map(self.decode, content.values()))
            case {"tag": str(tag), "value": str(text)} if tag != "float":
                return text
            case {"#unserializable": text}:
                return text
        return super().decode(data)


@cache
def _record(name: str, *fields: str) -> type:
    return make_dataclass(name, fields, frozen=True)
