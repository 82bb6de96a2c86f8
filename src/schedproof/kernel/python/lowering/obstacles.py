"""Going on past a statement that is outside the subset: to list all, or to leave it to a run."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator

from schedproof.kernel.ir import Unsupported
from schedproof.kernel.python.lowering import statements, survey
from schedproof.kernel.python.lowering.builder import Builder, OnObstacle
from schedproof.kernel.python.lowering.lessons import Aliased, Relearn
from schedproof.kernel.python.lowering.static_values import Frame, Poison

_FOLLOWS = "comes from code that is not compiled"


def attempt(b: Builder, frame: Frame, node: ast.stmt, lower: Callable[[], None]) -> None:
    undo = b.checkpoint()
    try:
        return lower()
    except Unsupported as error:
        if isinstance(error, Aliased) and b.learn_from(error):
            raise Relearn from None
        obstacle = error
    undo()
    if b.on_obstacle is OnObstacle.LIST:
        _note(b, frame, node, obstacle)
    if b.on_obstacle is OnObstacle.GIVE_UP:
        # Nothing of the statement is kept, so to reach any part of it is to give up.
        b.where = obstacle.where or b.where
        b.give_up(obstacle.cause)
    _skip(b, frame, node)


def _note(b: Builder, frame: Frame, node: ast.stmt, obstacle: Unsupported) -> None:
    if not obstacle.cause.endswith(_FOLLOWS):
        b.obstacles.setdefault(obstacle.where, obstacle)
    for call in survey.unknown_calls(frame.function, node, {frame.function}):
        known = b.obstacles.setdefault(call.where, call)
        known.rewrite = known.rewrite or call.rewrite


def _skip(b: Builder, frame: Frame, node: ast.stmt) -> None:
    """What is lowered from here on is only looked at for more obstacles, and never used."""
    if isinstance(node, ast.Return):
        b.refuse(f"this value {_FOLLOWS}")
    bodies = [getattr(node, part, []) for part in ("body", "orelse")]
    is_compound = isinstance(node, ast.If | ast.For | ast.While | ast.With)
    for name in _bound_by(node, bodies if is_compound else []):
        _forget(b, frame, name)
    for body in bodies if is_compound else ():
        plain = [each for each in body if not statements.holds([each], *statements.JUMPS)]
        with b.writing([], dict(b.environment)):
            statements.run(b, frame, plain)
    for name in _bound_by(node, []):
        _forget(b, frame, name)


def _forget(b: Builder, frame: Frame, name: str) -> None:
    if name in frame.names:
        b.environment[frame, name] = Poison(_FOLLOWS)


def _bound_by(node: ast.stmt, left_out: list[list[ast.stmt]]) -> Iterator[str]:
    inner = {part for body in left_out for each in body for part in ast.walk(each)}
    for part in ast.walk(node):
        if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store) and part not in inner:
            yield part.id
        elif isinstance(part, ast.alias):
            yield part.asname or part.name.partition(".")[0]
