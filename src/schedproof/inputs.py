"""Users' files and users' text: reading, writing, quoting, and saying what is wrong with them."""

import codecs
import os
import stat
from collections.abc import Iterable
from pathlib import Path


class BadInput(Exception):
    """Something that the user gave cannot be checked. It ends in exit status 2."""

    def __init__(self, path: Path | str | None, message: str, line: int | None = None) -> None:
        super().__init__(path, message, line)
        self.path = path
        self.message = message
        self.line = line

    def __str__(self) -> str:
        if self.path is None:
            return self.message
        line = "" if self.line is None else f":{self.line}"
        return f"{shown(Path(self.path))}{line}: {self.message}"


def nearest(name: str, valid: Iterable[str]) -> str:
    """A sentence that offers the valid name closest to `name`, or else all of them."""
    from difflib import get_close_matches

    names = {choice.lower().replace("_", "-"): choice for choice in valid}
    close = get_close_matches(name[:100].lower().replace("_", "-"), names, n=1, cutoff=0.6)
    if close:
        return f"Did you mean '{names[close[0]]}'?"
    if not names:
        return "There are none to choose from."
    choices = list(names.values())
    return f"Choose from: {', '.join(choices[:20])}{', ...' if len(choices) > 20 else ''}."


def shown(path: Path) -> str:
    """`path` from the current folder if it lies below that, and in full otherwise."""
    full = Path(os.path.normpath(path.absolute()))
    here = Path.cwd()
    return (full.relative_to(here) if full.is_relative_to(here) else full).as_posix()


def printable(text: str) -> str:
    """`text` with control characters spelled out, so that it cannot drive a terminal."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def on_one_line(text: str) -> str:
    return printable(text).replace("\n", " ")


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise BadInput(path, "this is not a regular file")
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise BadInput(path, f"cannot be read: {error.strerror}") from None
    if len(data) > limit:
        raise BadInput(path, f"the file is larger than the limit of {limit // 1024:,} KiB")
    return data


def encoding_of(data: bytes, usual: str = "utf-8") -> str:
    """A byte order mark, or UTF-16's zeros, overrule the `usual` encoding."""
    if data.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if data[:2].count(0) == 1:
        return "utf-16-be" if data[0] == 0 else "utf-16-le"
    return usual


def decode(path: Path, data: bytes, encoding: str = "utf-8") -> str:
    """The text with plain newlines."""
    encoding = encoding_of(data, encoding)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        message = f"byte {data[error.start]:#04x} is not valid {encoding}. Save the file as UTF-8."
        raise BadInput(path, message, data.count(b"\n", 0, error.start) + 1) from None
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path, limit: int) -> str:
    """The text of a file of at most `limit` bytes, however an editor saved it."""
    return decode(path, read_bytes(path, limit))


def cache_folder() -> Path:
    """The user's own, and never the suite's: a checkout must bring neither code nor verdicts."""
    base = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    return Path(base) / "schedproof"


def write_atomically(path: Path, text: str | bytes) -> None:
    """A reader sees the old file or the new one, never a part. Raises OSError."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{os.getpid()}.{os.urandom(4).hex()}.draft")
    try:
        draft.write_bytes(text.encode() if isinstance(text, str) else text)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_output(path: Path | str, text: str | bytes) -> None:
    """Writes a file that the user asked for, so a failure is theirs to mend."""
    try:
        write_atomically(Path(path), text)
    except OSError as error:
        raise BadInput(path, f"cannot be written: {error.strerror}") from None
