"""Locks and logging, which change nothing that a scheduler of one thread can see."""

from __future__ import annotations

import ast
import threading
from collections.abc import Callable
from itertools import product
from typing import Any

from schedproof.kernel.ir import Const
from schedproof.kernel.python import understood
from schedproof.kernel.python.lowering import formatting, statements
from schedproof.kernel.python.lowering.builder import Builder
from schedproof.kernel.python.lowering.static_values import NOTHING, Primitive, Value, lift

_REENTRANT = type(threading.RLock())
_locks: dict[object, Any] = {}


def new_lock(b: Builder, make: Callable[[], Any]) -> Value:
    """One lock stands for all that are made in one place, so taking two of them is giving up."""
    return lift(_locks.setdefault((b.where, make), make()))


def holding(b: Builder, lock: Value, item: ast.withitem, body: Callable[[], Value]) -> Value:
    if not (isinstance(lock, Const) and type(lock.value) in understood.LOCKS) or item.optional_vars:
        b.refuse("`with` is compiled only for a lock", "use try and finally")
    if type(lock.value) is _REENTRANT:
        return body()
    if lock.value.locked() or any(lock == each.lock for each in b.cleanups):
        b.give_up("a lock is taken that may be held already")
    return statements.with_cleanup(b, body, lambda: None, lock)


def logging_method(b: Builder, logger: Any, name: str) -> Value:
    """A handler catches what formatting raises, so all that matters is that it changes nothing."""
    ancestors = [logger]
    while ancestors[-1].parent is not None:
        ancestors.append(ancestors[-1].parent)
    handlers = [handler for each in ancestors for handler in each.handlers]
    parts = [*handlers, *filter(None, (handler.formatter for handler in handlers))]
    is_usual = all(type(part).__module__ in understood.LOG_HANDLER_MODULES for part in parts)
    has_filters = any(each.filters for each in (logger, *handlers))
    if name not in understood.LOG_METHODS or name in vars(logger) or has_filters or not is_usual:
        b.refuse(f"`{name}` of this logger is not compiled")

    def log(args: list[Value], keywords: dict[str, Value]) -> Value:
        if keywords or not args:
            b.refuse("logging is compiled only with a message and its arguments")
        changes, outer = b.changes, (b.handlers, b.cleanups, set(b.premises))
        b.handlers, b.cleanups = [], ()
        try:
            for value, method in product(args, ("__str__", "__repr__")):
                with b.writing([], dict(b.environment)):
                    formatting.converted(b, value, method)
        finally:
            b.handlers, b.cleanups, b.premises = outer
        if b.changes != changes:
            b.refuse("formatting this value for the log changes something")
        return NOTHING

    return Primitive(log)
