"""Loads a subject again, to see whether its statements still reach the same code and constants.

Watching cannot see every read: a clock, or a file that a compiled extension opens, raises no event.
But a read while loading can change a verdict only through a value that the statements reach, and
the digest covers those. A read during the check is in code that they reach, and is `unfollowed`.
"""

from collections.abc import Sequence
from pathlib import Path
from types import CodeType

from schedproof.kernel.cpython.reach.libraries import IMPURE_BUILTINS, KNOWN_BY_NAME, PURE_PACKAGES
from schedproof.project.runner.settings import LOADING
from schedproof.project.runner.workers import Link
from schedproof.project.suite.discovery import Kind, Subject

_LOADING_SECONDS = 120
_BY_CHANCE = frozenset({"hash", "id", "__builtins__", "__loader__", "__spec__"})


def is_pure(modules: Sequence[CodeType]) -> bool:
    """Whether these modules import only pure packages and each other, and so need no reloading."""
    from schedproof.kernel.cpython.reach.syntax import codes_in, operands

    codes = [code for module in modules for code in codes_in(module)]
    own = {part for module in modules for part in Path(module.co_filename).with_suffix("").parts}
    allowed = (own - KNOWN_BY_NAME) | PURE_PACKAGES | {""}
    imported = {name.partition(".")[0] for name in operands(codes, "IMPORT_NAME")}
    names = operands(codes, "LOAD_GLOBAL", "LOAD_NAME")
    return imported <= allowed and names.isdisjoint(IMPURE_BUILTINS | _BY_CHANCE)


def digest_here(subject: Subject, link: Link) -> str | None:
    """None if there is none to rely on. This runs users' code, so it is for workers."""
    from schedproof.kernel.cpython.reach.walk import Reach
    from schedproof.project.baselines.statement_parts import TRUSTED
    from schedproof.project.runner.scripts import theorems_in
    from schedproof.project.suite.assembly import assemble
    from schedproof.project.suite.model import read_model

    link.stage(LOADING, _LOADING_SECONDS)
    try:
        if subject.kind is Kind.PROOF:
            with theorems_in(subject.path, {}) as stated:
                reach = Reach(stated, trusted=TRUSTED)
        elif subject.kind is Kind.MODEL:
            with assemble(read_model(subject.path, subject.kueue)) as assembly:
                reach = Reach(assembly.machine, trusted=TRUSTED)
        else:
            return None
    except Exception:
        return None
    return None if reach.unfollowed else reach.digest


def digest_elsewhere(subject: Subject) -> str | None:
    from schedproof.project.runner.executor import executor

    with executor(None, 1) as pool:
        return pool.map(digest_here, [subject])[0]
