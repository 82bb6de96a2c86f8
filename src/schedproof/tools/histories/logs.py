"""The text of a log, compressed or not."""

import gzip
import io
import zlib
from pathlib import Path

from schedproof.inputs import BadInput, decode, read_bytes

LIMIT = 512 << 20
_OTHERS = {
    b"PK\x03\x04": "a zip archive or a workbook",
    b"\xd0\xcf\x11\xe0": "an Excel workbook",
    b"PAR1": "a Parquet file",
    b"BZh9": "compressed with bzip2",
    b"\xfd7zXZ": "compressed with xz",
    b"\x28\xb5\x2f\xfd": "compressed with zstd",
}


def read_log(path: Path) -> str:
    data = read_bytes(path, LIMIT)
    if data.startswith(b"\x1f\x8b"):
        data = _unzipped(path, data)
    for magic, kind in _OTHERS.items():
        if data.startswith(magic):
            raise BadInput(path, f"this is {kind}. Give the log as text, plain or gzipped.")
    try:
        text = decode(path, data)
    except BadInput:
        # Spreadsheets on Windows save in a code page. That can only misspell a name.
        text = data.decode("cp1252", "replace").replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        raise BadInput(path, "this is not text", text.count("\n", 0, text.index("\0")) + 1)
    if not text.strip():
        raise BadInput(path, "the file is empty")
    return text.rstrip("\x1a")


def _unzipped(path: Path, data: bytes) -> bytes:
    try:
        data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(LIMIT + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise BadInput(path, f"the gzip data is damaged or cut short: {error}") from None
    if len(data) > LIMIT:
        raise BadInput(path, f"unpacked, it is larger than the limit of {LIMIT >> 20} MiB")
    return data
