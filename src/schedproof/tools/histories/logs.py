"""The text of a log, compressed or not, a piece at a time."""

import bz2
import gzip
import io
import lzma
import stat
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import IO, Any

from schedproof.inputs import BadInput, encoding_of

LIMIT = 2000 << 20
_PIECE = 1 << 18
_LONGEST_LINE = 1 << 24
_OPENERS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
    b"": open,
}


@dataclass(frozen=True)
class Log:
    path: Path
    usual_encoding: str = "utf-8-sig"

    @cached_property
    def magic(self) -> bytes:
        """Its first bytes, once unpacked."""
        with self._opened() as file:
            return file.read(64)

    @cached_property
    def head(self) -> str:
        """Its first lines. Like `pieces`, this raises UnicodeError if the encoding is wrong."""
        head = next(self.pieces(), "")
        if not head.strip():
            raise BadInput(self.path, "the file is empty")
        return head

    def pieces(self) -> Iterator[str]:
        """Each is some whole lines."""
        encoding, size, lines = encoding_of(self.magic, self.usual_encoding), 0, 0
        errors = "strict" if encoding == "utf-8-sig" else "replace"
        with self._opened() as file, io.TextIOWrapper(file, encoding, errors) as text:
            while piece := text.read(_PIECE):
                piece += text.readline(_LONGEST_LINE)
                size += len(piece)
                if size > LIMIT or len(piece) >= _PIECE + _LONGEST_LINE:
                    what = f"{LIMIT >> 20:,} MiB" if size > LIMIT else "16 MiB for one line"
                    raise BadInput(self.path, f"its text is larger than the limit of {what}")
                if "\0" in piece:
                    line = lines + piece.count("\n", 0, piece.index("\0")) + 1
                    raise BadInput(self.path, "this is not text", line)
                lines += piece.count("\n")
                yield piece.lstrip("\ufeff").rstrip("\x1a")

    def lines(self) -> Iterator[str]:
        return chain.from_iterable(map(io.StringIO, self.pieces()))

    @contextmanager
    def _opened(self) -> Iterator[IO[bytes]]:
        try:
            if not stat.S_ISREG(self.path.stat().st_mode):
                raise BadInput(self.path, "this is not a regular file")
            with self.path.open("rb") as file:
                start = file.read(8)
            opener = next(each for magic, each in _OPENERS.items() if start.startswith(magic))
            with opener(self.path, "rb") as file:
                yield file
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            if cause := getattr(error, "strerror", None):
                raise BadInput(self.path, f"cannot be read: {cause}") from None
            message = f"the compressed data is damaged or cut short: {error}"
            raise BadInput(self.path, message) from None
