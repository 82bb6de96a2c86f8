"""Watches a check as it runs, and notes all that it reads from outside.

Python's audit events show each file that is opened, whoever opens it. Looking a path up and reading
the environment raise no event, so those functions are wrapped. What users' code does is followed
by list: any other event, and any other way to look a path up, leaves the record incomplete.
"""

import os
import re
import sys
import sysconfig
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache, wraps
from importlib.util import source_from_cache
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

from schedproof.inputs import cache_folder
from schedproof.kernel.cpython.reach.libraries import DEVICES, LIBRARIES
from schedproof.project.cache.facts import Aspect, Facts, Question, answer
from schedproof.project.cache.installation import PACKAGES, interpreter, package_folder
from schedproof.project.cache.reloading import is_pure
from schedproof.project.suite.imports import MISS_EVENT, SEARCH_EVENT
from schedproof.project.traces.trace_files import SCRATCH

_PROCESSES = {"subprocess.Popen", "os.system", "os.exec", "os.spawn", "os.posix_spawn", "os.fork"}
_READING_NOTHING = frozenset(
    {"array.__new__", "builtins.id", "code.__new__", "compile", "function.__new__"}
    | {"marshal.load", "marshal.loads", "pickle.find_class", "sys._getframe", "glob.glob"}
    | {"sys._getframemodulename", "glob.glob/2", "pathlib.Path.glob", "pathlib.Path.rglob"}
    | {"object.__getattr__", "object.__setattr__", "object.__delattr__", "os.walk", "time.sleep"}
    # Z3 raises these for every term. Loading a native library is another event.
    | {"ctypes.addressof", "ctypes.call_function", "ctypes.cdata", "ctypes.cdata/buffer"}
    | {"ctypes.create_string_buffer", "ctypes.string_at"}
)
"""Audit events that read nothing, or whose reads raise events of their own."""
_WALKS = frozenset({"glob", "_iglob", "iglob", "rglob", "iterdir", "walk", "_walk"})
_KINDS = {"exists", "lexists", "isdir", "isfile", "islink", "is_dir", "is_file", "is_symlink"}
_FOLLOWED_THROUGH = {
    "os.scandir": _WALKS,
    "stat": _WALKS | _KINDS | {"getsize", "realpath", "resolve"},
    "access": frozenset[str](),
}
"""These give dates and permissions, which the facts lack, but not through the functions listed."""
_LOOK_UPS = {"os.listdir", "readlink", *_FOLLOWED_THROUGH}
_WRAPPED = {"stat": "stat", "lstat": "stat", "readlink": "readlink", "access": "access"}
_INSTALLED = re.compile(r"[/\\](?:site|dist)-packages[/\\](\w+)")
_BYTECODE = re.compile(r"__pycache__[/\\]([^./\\]+)\.[^/\\]+\.pyc$")
"""Also as pytest names it, which `source_from_cache` refuses."""
_recorders: list["Recorder"] = []


class _Party(Enum):
    USER = auto()
    TOOL = auto()
    LIBRARY = auto()
    """One that schedproof needs. Its version stands for its files."""
    PYTHON = auto()


@dataclass(frozen=True)
class Record:
    facts: Facts
    tool: frozenset[str]
    """The source files of schedproof that were loaded, as "schedspec/base.py"."""
    complete: bool
    """It was seen to read nothing but `facts`."""
    is_pure: bool
    """Users' code has no way to read anything, so its text decides all its constants."""
    interpreter: str
    digest: str | None = None
    """If it is not pure, that of all that the subject's statements reach."""


class Recorder:
    def __init__(self, subject: Path) -> None:
        self._answers: dict[Question, Any] = {}
        self._sought: set[str] = set()
        self._missing: set[str] = set()
        self._complete = True
        self._busy: set[int] = set()
        self._tool = tuple(f"{package_folder(name)}{os.sep}" for name in PACKAGES)
        self._bundled = f"{self._tool[0]}bundled{os.sep}"
        self._python = tuple({sysconfig.get_path(key) for key in ("stdlib", "platstdlib")})
        self._subject, self._scratch = _full(subject), _full(SCRATCH)
        self._code_cache = _full(cache_folder() / "code")
        self._tool_files: set[str] = set()
        self._codes: list[CodeType] = []
        self._copies: list[Record] = []

    def record(self) -> Record:
        modules = list(sys.modules.items())
        files = (getattr(m, "__file__", None) for n, m in modules if n.startswith(PACKAGES))
        tool = {
            f"{package}/{path.removeprefix(folder).replace(os.sep, '/')}"
            for path in self._tool_files.union(map(os.path.realpath, filter(None, files)))
            for package, folder in zip(PACKAGES, self._tool, strict=True)
            if path.startswith(folder)
        }
        sought = self._sought.union(name.partition(".")[0] for name, _ in modules)
        answers, complete, pure = dict(self._answers), self._complete, is_pure(self._codes)
        for copy in self._copies:
            # A file that changed meanwhile was seen in two ways.
            seen = copy.facts.answers.items()
            differing = [q for q, found in seen if answers.setdefault(q, found) != found]
            complete &= copy.complete and not differing
            sought, tool, pure = sought | copy.facts.sought, tool | copy.tool, pure and copy.is_pure
        missing = self._missing.union(*(copy.facts.missing for copy in self._copies))
        facts = Facts(answers, frozenset(sought), frozenset(missing))
        return Record(facts, frozenset(tool), complete, pure, interpreter())

    def notice(self, event: str, arguments: tuple[Any, ...]) -> None:
        if (thread := threading.get_ident()) in self._busy:
            return
        self._busy.add(thread)
        try:
            self._notice(event, arguments)
        except Exception:
            self._complete = False
        finally:
            self._busy.discard(thread)

    def _notice(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            file, mode, flags = arguments
            if not flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL):
                # `os.open` gives no mode, and its event does not tell of a `dir_fd`.
                if mode is None or isinstance(file, int):
                    self._unfollowed()
                self._read(file)
        elif event == "exec":
            if self._party(arguments[0].co_filename) is _Party.USER:
                self._codes.append(arguments[0])
        elif event == "import":
            self._read(arguments[1])  # Only an extension module has a file here.
        elif event == SEARCH_EVENT:
            self._sought.update(arguments[0].split("."))
            for folder in arguments[1]:
                self._note(Aspect.MODULES, _full(folder))
        elif event == MISS_EVENT:
            self._missing.add(arguments[0])
        elif event in _PROCESSES:
            # A copy of this process reports what it reads, or runs only code that has run here.
            trusted = (_Party.LIBRARY, _Party.TOOL) if event == "os.fork" else (_Party.LIBRARY,)
            self._complete &= self._caller(through_imports=True) in trusted
        elif event == "environ":
            if self._caller() is _Party.USER:
                self._note(Aspect.VARIABLE, os.fsdecode(arguments[0]))
        elif event in _LOOK_UPS and not isinstance(arguments[0], int):
            self._look_up(event, _full("." if arguments[0] is None else arguments[0]))
        else:
            self._unfollowed()

    def _unfollowed(self) -> None:
        """schedproof's own reads are known, and so are those that it has libraries make."""
        self._complete &= self._caller() is not _Party.USER

    def _look_up(self, event: str, path: str) -> None:
        if event in _FOLLOWED_THROUGH and self._called() not in _FOLLOWED_THROUGH[event]:
            self._unfollowed()
        if self._is_input(path) and (caller := self._caller()) in (_Party.USER, _Party.TOOL):
            self._note(Aspect.LISTING if event.startswith("os.") else Aspect.ENTRY, path)
            if event == "stat" and caller is _Party.USER:
                self._note(Aspect.SIZE, path)

    def _read(self, file: Any) -> None:
        if file is None or isinstance(file, int):
            return
        path = _BYTECODE.sub(r"\1.py", _full(file))
        with suppress(ValueError):  # It may lie under `sys.pycache_prefix`.
            path = source_from_cache(path) if path.endswith(".pyc") else path
        if path.startswith(DEVICES) and not path.startswith("/dev/shm/"):
            self._unfollowed()
        elif self._party(path) is _Party.TOOL:
            self._tool_files.add(path)
        elif self._is_input(path) and self._caller() is not _Party.LIBRARY:
            self._note(Aspect.CONTENT, path)

    def _is_input(self, path: str) -> bool:
        """Not the traces and the compiled code that checks themselves write."""
        folder, name = os.path.split(path)
        is_trace = folder == self._scratch and name.endswith((".itf.json", ".draft"))
        is_output = is_trace or path == self._scratch or self._code_cache in (path, folder)
        if is_output and path != self._subject:
            return self._caller() is _Party.USER
        return self._party(path) is _Party.USER

    def _note(self, aspect: Aspect, name: str) -> None:
        if (aspect, name) not in self._answers:
            self._answers[aspect, name] = answer((aspect, name))

    def _caller(self, *, through_imports: bool = False) -> _Party:
        """Who wanted this. What a library does at the user's call is the user's doing."""
        frame: FrameType | None = sys._getframe()
        by_library = False
        while frame is not None:
            file, frame = frame.f_code.co_filename, frame.f_back
            if file.startswith("<frozen importlib._bootstrap") and not through_imports:
                return _Party.PYTHON
            party = _Party.PYTHON if file == __file__ else self._party(file)
            by_library |= party is _Party.LIBRARY or file == tempfile.__file__
            if party is _Party.USER:
                return party
            if party is _Party.TOOL:
                return _Party.LIBRARY if by_library else party
        return _Party.USER  # It is on a thread that we did not start.

    def _called(self) -> str:
        """The function of Python's own library through which the caller came here, if any."""
        frame: FrameType | None = sys._getframe()
        name = ""
        while frame is not None:
            code, frame = frame.f_code, frame.f_back
            if code.co_filename != __file__:
                if self._party(code.co_filename) is not _Party.PYTHON:
                    break
                name = code.co_name
        return name

    def _party(self, path: str) -> _Party:
        if path.startswith(self._tool) and not path.startswith(self._bundled):
            return _Party.TOOL
        if installed := _INSTALLED.search(path):
            if installed[1] == "importlib_metadata":  # It stands in for Python's own.
                return _Party.PYTHON
            return _Party.LIBRARY if installed[1] in LIBRARIES else _Party.USER
        is_python = path.startswith(self._python) or path.startswith("<")
        return _Party.PYTHON if is_python else _Party.USER


@contextmanager
def recording(subject: Path) -> Iterator[Recorder]:
    _listen()
    recorder = Recorder(subject)
    with ExitStack() as undo:
        for name, event in _WRAPPED.items():
            undo.callback(setattr, os, name, getattr(os, name))
            setattr(os, name, _noticed(getattr(os, name), event, recorder))
        watched = _watched_environment(recorder)
        for environment in (os.environ, os.environb) if os.supports_bytes_environ else [os.environ]:
            undo.callback(setattr, environment, "__class__", type(environment))
            environment.__class__ = watched
        _recorders.append(recorder)
        undo.callback(_recorders.remove, recorder)
        yield recorder


def records() -> list[Record]:
    """In a forked copy of a check, what has been read so far."""
    with _unwatched():
        return [recorder.record() for recorder in _recorders]


def absorb(seen: list[Record]) -> None:
    """What `records` gave in a copy counts as read by the check itself."""
    for recorder, record in zip(_recorders, seen, strict=True):
        recorder._copies.append(record)


@contextmanager
def _unwatched() -> Iterator[None]:
    for recorder in _recorders:
        recorder._busy.add(threading.get_ident())
    try:
        yield
    finally:
        for recorder in _recorders:
            recorder._busy.discard(threading.get_ident())


@cache
def _listen() -> None:
    """An audit hook cannot be taken away, so there is one for all recorders."""

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event not in _READING_NOTHING:
            for recorder in _recorders:
                recorder.notice(event, arguments)

    sys.addaudithook(hook)


def _noticed(look_up: Callable[..., Any], event: str, recorder: Recorder) -> Callable[..., Any]:
    @wraps(look_up)
    def noticed(path: Any, *rest: Any, **named: Any) -> Any:
        # A name that starts at a descriptor is no more known than the descriptor is.
        recorder.notice(event, (path if named.get("dir_fd") is None else named["dir_fd"],))
        return look_up(path, *rest, **named)

    return noticed


def _watched_environment(recorder: Recorder) -> Any:
    plain: Any = type(os.environ)

    class Watched(plain):  # type: ignore[misc]
        def __getitem__(self, name: str | bytes) -> Any:
            recorder.notice("environ", (name,))
            return super().__getitem__(name)

        def __iter__(self) -> Any:
            recorder.notice("environ", ("",))
            return super().__iter__()

    return Watched


def _full(path: Any) -> str:
    """`..` stays, for behind a link it does not undo the step before it."""
    name = os.fsdecode(path)
    joined = os.path.join(os.getcwd(), name)  # noqa: PTH109, PTH118
    return joined if ".." in name else os.path.normpath(joined)
