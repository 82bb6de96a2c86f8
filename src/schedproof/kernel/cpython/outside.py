"""Which calls of a library may look outside the step.

A few are known to, and they make a machine not deterministic. Of the others, only those that are
listed here are taken to answer by their arguments alone. A search that makes any other call has
seen just one of its answers, and so is a sample.
"""

import random
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from types import BuiltinFunctionType, FunctionType, MethodType, MethodWrapperType, ModuleType
from typing import Any

from schedproof.kernel.cpython.failure import is_library

READS_CLOCK, _IS_RANDOM = "reads the clock", "is random"
BOUND_IN_C = (BuiltinFunctionType, MethodWrapperType)
_CLOCKS = ("time", "monotonic", "perf_counter", "process_time", "thread_time", "clock_gettime")
_CALENDAR = ("localtime", "gmtime", "ctime", "asctime", "strftime")
_KNOWN = {
    **{f"time.{clock}{unit}": READS_CLOCK for clock in _CLOCKS for unit in ("", "_ns")},
    **{f"time.{clock}": READS_CLOCK for clock in _CALENDAR},
    **dict.fromkeys(("os.times", "resource.getrusage"), READS_CLOCK),
    **dict.fromkeys(("os.getloadavg", "shutil.disk_usage"), "measures this computer"),
    **dict.fromkeys(("datetime.now", "datetime.utcnow", "datetime.today"), READS_CLOCK),
    **dict.fromkeys(("os.urandom", "os.getrandom", "random.SystemRandom"), _IS_RANDOM),
    **dict.fromkeys(("uuid.uuid1", "uuid.uuid4"), _IS_RANDOM),
    **dict.fromkeys(
        ("decimal.getcontext", "decimal.setcontext"), "outlives the call; use `localcontext`"
    ),
    "os.getenv": "reads the environment",
    "builtins.input": "reads the keyboard",
}


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_SELF_CONTAINED = _words("""
    abc array ast base64 binascii bisect blake2 builtins calendar cmath codecs collections
    collections_abc contextlib contextvars copy csv dataclasses datetime decimal difflib enum
    fnmatch fractions functools graphlib hashlib heapq hmac ipaddress
    itertools json keyword marshal math md5 numbers operator pickle pprint queue random re reprlib
    sha1 sha2 sha256 sha3 sha512 shlex statistics string struct textwrap tomllib traceback types
    typing unicodedata warnings weakref weakrefset zlib zoneinfo
""")
_FILES = _words("configparser genericpath gzip io ntpath pathlib posixpath")
"""The paths that they are given are watched."""
_OTHER_PACKAGES = _words("""
    attr attrs bidict frozendict immutables intervaltree more_itertools msgspec networkx numpy
    pandas pydantic pydantic_core pyrsistent rich scipy sortedcontainers sympy toolz
    typing_extensions yaml schedproof
""")
"""Their objects, the paths that they are given and the shared generators are watched."""
_OTHER_MODULES = _words("dateutil.relativedelta packaging.specifiers packaging.version")
"""Likewise, though other parts of their packages look at the clock or at this computer."""
_CLOCKS_OF_OTHERS = _words("now today utcnow")
_READ_TIMES = _words("datetime64 Timestamp to_datetime")
"""Of NumPy and pandas. They take the name of a clock in place of a time."""
_EXCEPT = _words("""
    builtins.__import__ functools.cache_info
    datetime.astimezone datetime.fromtimestamp datetime.timestamp
    statistics.samples statistics.kde_random pathlib.home pathlib.expanduser
    pathlib.glob pathlib.rglob pathlib.walk
    posixpath.expanduser posixpath.expandvars ntpath.expanduser ntpath.expandvars
    builtins.__subclasses__ weakref.getweakrefcount weakref.getweakrefs typing.get_overloads
    abc.register functools.register codecs.register codecs.unregister codecs.register_error
    csv.register_dialect csv.unregister_dialect csv.field_size_limit calendar.setfirstweekday
    zoneinfo.reset_tzpath contextlib.chdir
""")
"""They look at this computer, or use a table that Python keeps for the whole process."""
_IN_PART = {
    "inspect": _words("signature bind bind_partial isclass isfunction ismethod unwrap"),
    "logging": _words("""
        getLogger getChild LoggerAdapter basicConfig setLevel isEnabledFor getEffectiveLevel
        debug info warning warn error exception critical fatal log
    """),
    "os": _words("fspath listdir scandir open write close"),
    "sys": _words("exit exc_info intern getrecursionlimit"),
    "threading": _words("""
        Lock lock allocate_lock RLock Condition Event Semaphore BoundedSemaphore
        acquire release locked wait notify notify_all set clear is_set
    """),
    "time": _words("sleep"),
    "urllib": _words("quote quote_plus unquote urlencode urljoin urlparse urlsplit parse_qs"),
    "uuid": _words("UUID uuid3 uuid5"),
}
_SYNONYMS = {"posix": "os", "nt": "os", "thread": "threading"}
_SHARED_GENERATOR = random.seed.__self__  # type: ignore[attr-defined]


def outside_input(function: Any) -> str | None:
    """What a call of it does, if that is known to be a look outside the step."""
    function = _unwrapped(function)
    if not issubclass(type(function), (*BOUND_IN_C, FunctionType, MethodType, type)):
        return None
    owner = owner_of(function)
    if owner is _SHARED_GENERATOR or issubclass(type(owner), random.SystemRandom):
        return _IS_RANDOM
    package, name = _standard_name(function)
    return _IS_RANDOM if package == "secrets" else _KNOWN.get(f"{package}.{name}")


def known_use(function: Any, args: Sequence[Any], named: Mapping[str, Any]) -> str | None:
    """The same for one call, in words. The function may in turn call any of its arguments."""
    for each in (function, *args, *named.values()):
        if cause := outside_input(each):
            return f"uses `{name_of(_unwrapped(each))}`, which {cause}"
    if type(function) is partial:
        return known_use(function.func, (*function.args, *args), function.keywords | {**named})
    if name_of(function) in _READ_TIMES and is_of_another_package(function):
        words = (each.lower() for each in (*args, *named.values()) if type(each) is str)
        if word := next((each for each in words if each in _CLOCKS_OF_OTHERS), None):
            return f"gives {word!r} to `{name_of(function)}`, which {READS_CLOCK}"
    if _takes_a_seed(function) and all(each is None for each in (*args[:1], *named.values())):
        return f"calls `{name_of(function)}` with no seed"
    return None


def unlisted_use(*values: Any, is_users: Callable[[str], bool]) -> str | None:
    """In words, the use of an unlisted function or module of a library among these."""
    for module in (each for each in values if type(each) is ModuleType):
        if standard_package(module.__name__) not in ("", *(_SELF_CONTAINED - {"random"})):
            return f"passes on `{module.__name__}`, which may not always give the same answers"
    for function in map(_unwrapped, filter(callable, values)):
        package, name = _standard_name(function)
        if package in _SELF_CONTAINED or package in _FILES:
            is_listed = f"{package}.{name}" not in _EXCEPT
        elif package:
            is_listed = name in _IN_PART.get(package, ())
        else:
            home = _module_of(function)
            package, name = _installed_package(home), name_of(function)
            is_listed = package in _OTHER_PACKAGES and name not in _CLOCKS_OF_OTHERS
            is_listed |= home in _OTHER_MODULES
            is_listed |= not package or is_users(package)
        if not is_listed:
            return f"uses `{name}` of `{package}`, which may not always give the same answer"
    return None


def shared_generators() -> tuple[object, ...]:
    """The state of those that a library draws from if it is given no seed."""
    numpys = sys.modules["numpy.random"].get_state() if "numpy.random" in sys.modules else ()
    return random.getstate(), numpys and (numpys[1].tobytes(), *numpys[2:])


def is_trusted(package: str) -> bool:
    """Whether calls of this third-party package, or of a part of it, are accepted by list."""
    return package in _OTHER_PACKAGES or any(m.startswith(f"{package}.") for m in _OTHER_MODULES)


def is_of_another_package(function: Any) -> bool:
    return bool(_installed_package(_module_of(_unwrapped(function))))


def is_for_files(value: Any) -> bool:
    """A function or an object of those parts of Python's own library that take paths."""
    return standard_package(_module_of(value)) in (*_FILES, "os")


def takes_paths(function: Any) -> bool:
    return is_for_files(function) or bool(_installed_package(_module_of(function)))


def _installed_package(module: str) -> str:
    """The third-party package that a module of this name is in, if any."""
    package = module.partition(".")[0]
    file = getattr(sys.modules.get(module) or sys.modules.get(package), "__file__", None)
    return package if file and is_library(file) and not standard_package(module) else ""


def standard_package(module: object) -> str:
    """The part of Python's own library that a module of this name is in, if any."""
    package = str(module).partition(".")[0]
    if package not in sys.stdlib_module_names:
        return ""
    file = getattr(sys.modules.get(str(module)), "__file__", None)
    package = package.lstrip("_") if not file or is_library(file) else ""
    return _SYNONYMS.get(package, package)


def _takes_a_seed(function: Any) -> bool:
    if issubclass(type(owner_of(function)), random.Random):
        return name_of(function) in ("seed", "__init__")
    if issubclass(type(function), type) and issubclass(function, random.Random):
        return function.__init__ is random.Random.__init__  # One of the user's own has guards.
    is_numpys = str(getattr(function, "__module__", "")).startswith("numpy.random")
    return is_numpys and owner_of(function) is None


def _unwrapped(function: Any) -> Any:
    while type(function) is partial:
        function = function.func
    return function


def owner_of(function: Any) -> Any:
    owner = function.__self__ if issubclass(type(function), (*BOUND_IN_C, MethodType)) else None
    return None if issubclass(type(owner), ModuleType) else owner


def name_of(function: Any) -> str:
    return str(getattr(function, "__name__", type(function).__name__))


def _standard_name(function: Any) -> tuple[str, str]:
    package = standard_package(_module_of(function))
    return package, package and name_of(function)


def _module_of(function: Any) -> str:
    """A method is in the module of the class that defines it."""
    if issubclass(type(function), BOUND_IN_C) and (owner := owner_of(function)) is not None:
        bases = (owner if issubclass(type(owner), type) else type(owner)).__mro__
        home = next((base for base in bases if function.__name__ in vars(base)), object)
    else:
        is_descriptor = type(function) in (type(list.append), type(list.__len__))
        home = function.__objclass__ if is_descriptor else function
    return str(getattr(home, "__module__", None))
