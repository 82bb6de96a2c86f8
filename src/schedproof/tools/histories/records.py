"""Tables whose values have types: JSON Lines and Parquet. They are read as the text of a CSV."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from schedproof.inputs import BadInput
from schedproof.tools.histories.cells import BLOCK_ROWS
from schedproof.tools.histories.logs import Log
from schedproof.tools.histories.table import Contents, Table

_MOST_KEYS = 1000
_UNREADABLE = re.compile(r"\w*binary.*|extension<.*|(\w*list<\w+: )+(?!\w*string|\w+<).*")


class _RepeatedKeyError(Exception):
    pass


def _flat(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """`{"time": {"start": 1}}` has the column `time.start`. No column may have two values."""
    flat = dict(pairs)
    if len(flat) == len(pairs) and dict not in map(type, flat.values()):
        return flat
    flat = {}
    for key, value in pairs:
        inner = {f"{key}.{k}": v for k, v in value.items()} if type(value) is dict else {key: value}
        for name, each in inner.items():
            if flat.setdefault(name, each) != each:
                raise _RepeatedKeyError(name)
    return flat


_DECODER = json.JSONDecoder(
    parse_float=str, parse_int=str, parse_constant=lambda name: "", object_pairs_hook=_flat
)


@dataclass(frozen=True, kw_only=True)
class JsonLines(Table):
    log: Log

    @classmethod
    def of(cls, log: Log) -> "JsonLines | None":
        """None unless the first line is an object. A key may be absent from any line."""
        try:
            first = json.JSONDecoder(parse_int=str).decode(log.head.lstrip().partition("\n")[0])
        except (ValueError, RecursionError):
            return None
        if not isinstance(first, dict):
            return None
        keys: dict[str, Any] = {}
        for line, record in _records(log):
            keys |= record
            if len(keys) > _MOST_KEYS:
                raise BadInput(log.path, f"the objects have over {_MOST_KEYS:,} keys", line)
        return cls(path=log.path, format="jsonl", headings=list(keys), log=log)

    def read(self, wanted: set[int], submit: int) -> Contents:
        contents, records = Contents.empty(wanted), _records(self.log)
        while block := dict(islice(records, BLOCK_ROWS)):
            keys = {at: self.headings[at] for at in wanted}
            cells = {
                at: [_text(each.get(key)) for each in block.values()] for at, key in keys.items()
            }
            contents.add(list(block), cells)
        return contents


def _records(log: Log) -> Iterator[tuple[int, dict[str, Any]]]:
    for line, text in enumerate(log.lines(), 1):
        if text.isspace():
            continue
        try:
            record = _DECODER.decode(text)
            if not isinstance(record, dict):
                raise BadInput(log.path, "in JSON Lines, each line is one object", line)
            yield line, record
        except _RepeatedKeyError as key:
            raise BadInput(log.path, f"the key '{key}' has two values. Keep one.", line) from None
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", "it is nested too deeply")
            raise BadInput(log.path, f"this line is not valid JSON: {cause}", line) from None


def _text(value: Any) -> str:
    return "" if value is None else str(value).replace("\0", " ")


@dataclass(frozen=True, kw_only=True)
class Parquet(Table):
    """A row's number serves as its line."""

    @classmethod
    def of(cls, path: Path) -> "Parquet":
        with _parquet(path) as (arrow, file):
            types = list(enumerate(file.schema_arrow.types))
            units = {at: each.unit for at, each in types if arrow.types.is_duration(each)}
            return cls(
                path=path,
                format="parquet",
                headings=file.schema_arrow.names,
                units=units,
                unreadable=frozenset(at for at, each in types if _UNREADABLE.fullmatch(str(each))),
            )

    def read(self, wanted: set[int], submit: int) -> Contents:
        contents, done = Contents.empty(wanted), 0
        names = {at: self.headings[at] for at in wanted}
        with _parquet(self.path) as (arrow, file):

            def texts(column: Any) -> list[str]:
                if arrow.types.is_nested(column.type):
                    return list(map(_text, column.to_pylist()))
                if arrow.types.is_duration(column.type):
                    column = column.cast(arrow.int64())
                strings = column.cast(arrow.string()).fill_null("")
                return list(arrow.compute.replace_substring(strings, "\0", " ").to_pylist())

            for batch in file.iter_batches(
                BLOCK_ROWS, columns=[*names.values()], use_threads=False
            ):
                lines = range(done + 1, done + len(batch) + 1)
                contents.add(lines, {at: texts(batch.column(name)) for at, name in names.items()})
                done += len(batch)
        return contents


@contextmanager
def _parquet(path: Path) -> Iterator[tuple[Any, Any]]:
    try:
        import pyarrow
        import pyarrow.compute
        import pyarrow.parquet
    except ImportError:
        message = "this is a Parquet file, which takes the parquet extra: pip install pyarrow"
        raise BadInput(path, message) from None
    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            yield pyarrow, file
    except (pyarrow.ArrowException, OSError, KeyError, ValueError, OverflowError) as error:
        raise BadInput(path, f"this Parquet file cannot be read: {error}") from None
