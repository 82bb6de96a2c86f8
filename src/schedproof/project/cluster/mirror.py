"""Copies of a user's files on another machine, each at its own full path below a folder there."""

import io
import os
import pickle
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePath
from typing import Any


def full(path: PurePath) -> str:
    return Path(os.path.abspath(path)).as_posix()  # noqa: PTH100 (it follows no link)


def packed(value: Any) -> bytes:
    """A pickle whose absolute paths `Mirror.unpacked` can move."""

    class Packer(pickle.Pickler):
        def persistent_id(self, item: Any) -> str | None:
            return full(item) if isinstance(item, PurePath) and item.is_absolute() else None

    data = io.BytesIO()
    Packer(data).dump(value)
    return data.getvalue()


def unpacked(data: bytes) -> Any:
    """The value that `Mirror.packed` was given, with the user's own paths."""

    class Unpacker(pickle.Unpickler):
        def persistent_load(self, marked: Any) -> Any:
            is_path, text = pickle.loads(marked)
            return Path(text) if is_path else text

    return Unpacker(io.BytesIO(data)).load()


class Mirror:
    def __init__(self, root: Path, files: Mapping[str, bytes]) -> None:
        self._root, self._files = root.resolve(), files
        for name, data in files.items():
            self.place(name).parent.mkdir(parents=True, exist_ok=True)
            self.place(name).write_bytes(data)
        self._stamps = {path: path.stat().st_mtime_ns for path in self._paths()}

    def place(self, name: str) -> Path:
        return self._root / name.lstrip("/")

    def unpacked(self, data: bytes) -> Any:
        place = self.place

        class Unpacker(pickle.Unpickler):
            def persistent_load(self, name: Any) -> Path:
                return place(name)

        return Unpacker(io.BytesIO(data)).load()

    def packed(self, value: Any) -> bytes:
        """A pickle in which no path and no message names the mirror."""
        root = self._root.as_posix()

        class Packer(pickle.Pickler):
            def persistent_id(self, item: Any) -> bytes | None:
                if (type(item) is str or isinstance(item, PurePath)) and root in str(item):
                    return pickle.dumps((type(item) is not str, str(item).replace(root, "") or "/"))
                return None

        data = io.BytesIO()
        Packer(data).dump(value)
        return data.getvalue()

    def take_written(self) -> dict[str, bytes]:
        """The files that a task wrote. The next task finds the mirror as it was."""
        written = {}
        for path in list(self._paths()):
            if self._stamps.get(path) != path.stat().st_mtime_ns:
                name = "/" + path.relative_to(self._root).as_posix()
                written[name] = path.read_bytes()
                if name in self._files:
                    path.write_bytes(self._files[name])
                    self._stamps[path] = path.stat().st_mtime_ns
                else:
                    path.unlink()
        return written

    def _paths(self) -> Iterator[Path]:
        return (path for path in self._root.rglob("*") if path.is_file())
