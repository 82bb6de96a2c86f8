"""The code that is known by name alone, and the part of it that needs no more than that."""

import re
import sys

LIBRARIES = frozenset(
    {"z3", "z3_solver", "cvc5", "llvmlite", "hypothesis", "sortedcontainers"}
    | {"numpy", "scipy", "networkx", "msgspec", "rich", "pygments", "markdown_it"}
)
"""What a verdict or its story may rest on, by the names of their folders."""
KNOWN_BY_NAME = sys.stdlib_module_names | LIBRARIES | {"schedproof"}
DEVICES = ("/proc/", "/sys/", "/dev/")
"""What lies there is made when it is read, so no look at the file shows a change."""

PURE_PACKAGES = frozenset(
    {"__future__", "abc", "array", "bisect", "cmath", "collections", "contextlib", "copy"}
    | {"dataclasses", "decimal", "enum", "fractions", "functools", "graphlib", "heapq"}
    | {"itertools", "json", "math", "numbers", "operator", "re", "statistics", "string"}
    | {"struct", "textwrap", "types", "typing", "schedproof", "schedspec", "sortedcontainers"}
)
"""Their answers depend only on their arguments."""
IMPURE_BUILTINS = frozenset(
    {"__import__", "breakpoint", "compile", "eval", "exec", "help", "input", "open"}
)
"""The built-ins are a closed set, so these are all that read from outside or run text."""

# The purity scan refuses a check that calls one of these clocks or an unseeded generator.
_ALSO_CLOSED = re.compile(
    r"""(argparse\.Namespace | configparser | copyreg | datetime\.timedelta | hashlib | logging
    | pathlib | pprint | random | warnings | zlib | time\.(monotonic|perf_counter|sleep|time)
    | inspect\.signature
    | sys\.(float_info|maxsize|stderr|stdout|version_info) | numpy | scipy | networkx)(\.|$)""",
    re.VERBOSE,
)
_READERS = re.compile(
    r"""numpy.*\.(ctypeslib|DataSource|from(file|regex)|genfromtxt|load\w*|\w*memmap|npyio)\b
    | scipy\.(datasets|io)\b | scipy.*\.load | networkx.*\.read""",
    re.VERBOSE,
)


def is_closed(name: str) -> bool:
    """Whether a library's name, such as "math.floor", hides no value that someone could edit."""
    name = name if name.startswith("__") else name.lstrip("_")  # `_heapq` is a part of `heapq`.
    package, _, rest = name.partition(".")
    if package == "builtins":
        return bool(rest) and rest.partition(".")[0] not in IMPURE_BUILTINS
    return package in PURE_PACKAGES or bool(_ALSO_CLOSED.match(name) and not _READERS.match(name))
