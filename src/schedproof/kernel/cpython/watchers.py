"""Lets a caller look on while a search in CPython takes its steps, and at no other time."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import ContextVar

Watcher = Callable[[], AbstractContextManager[object]]
_watchers: ContextVar[tuple[Watcher, ...]] = ContextVar("watchers", default=())


@contextmanager
def watching_steps(watcher: Watcher) -> Iterator[None]:
    token = _watchers.set((*_watchers.get(), watcher))
    try:
        yield
    finally:
        _watchers.reset(token)


def watched() -> ExitStack:
    stack = ExitStack()
    for watcher in _watchers.get():
        stack.enter_context(watcher())
    return stack
