"""Tells this copy of schedproof, with its solvers, from any other."""

import hashlib
import locale
import os
import platform
import sys
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from schedproof.kernel.cpython.reach.libraries import LIBRARIES

PACKAGES = ("schedproof", "schedspec")
_STEERING = ("PYTHONHASHSEED", "HYPOTHESIS_", "LLVMLITE_", "NPY_", "Z3_")
"""Variables that Python and the libraries read before any check is watched."""
_IDLE_FLAGS = ("dont_write_bytecode", "inspect", "interactive", "quiet", "safe_path", "verbose")


def package_folder(name: str) -> Path:
    spec = find_spec(name)
    assert spec is not None and spec.origin is not None
    return Path(spec.origin).resolve().parent


def tool_files() -> dict[str, Path]:
    """The source files of both packages, by names such as "schedspec/base.py"."""
    files: dict[str, Path] = {}
    for package in PACKAGES:
        root = package_folder(package)
        for folder, folders, names in os.walk(root):
            folders[:] = sorted(set(folders) - {"__pycache__", "bundled"})
            within = Path(folder).relative_to(root.parent).as_posix()
            files |= {f"{within}/{n}": Path(folder, n) for n in sorted(names) if n.endswith(".py")}
    return files


def source_digest() -> str:
    """The same wherever they are installed."""
    digest = hashlib.sha256()
    for name, path in tool_files().items():
        text = path.read_bytes().replace(b"\r\n", b"\n")
        digest.update(f"{name} {len(text)}\n".encode() + text)
    return digest.hexdigest()


def installed() -> list[str]:
    """Each distribution with its version, as "z3_solver-4.13.0.0". Reading metadata is slower."""
    found: list[str] = []
    for folder in sys.path:
        with suppress(OSError):
            names = sorted(entry.name for entry in os.scandir(folder or "."))
            found += [
                n.rpartition(".")[0] for n in names if n.endswith((".dist-info", ".egg-info"))
            ]
    return found


def versions() -> list[str]:
    """Of Python and of `LIBRARIES`."""
    libraries = {name for name in installed() if name.partition("-")[0] in LIBRARIES}
    return [f"python-{sys.version.split()[0]}", *sorted(libraries)]


def interpreter() -> str:
    """This Python with its flags and settings, all but those that cannot change what code does."""
    flags = [name for name in dir(sys.flags) if isinstance(getattr(sys.flags, name), int)]
    return repr(
        (
            (sys.version, sys.implementation.name, sys.platform, platform.machine()),
            {name: getattr(sys.flags, name) for name in flags if name not in _IDLE_FLAGS},
            (sys.warnoptions, sys._xoptions, locale.getencoding(), sys.getfilesystemencoding()),
            sorted(pair for pair in os.environ.items() if pair[0].startswith(_STEERING)),
        )
    )
