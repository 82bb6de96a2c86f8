"""The proof language: theorems about Python functions. docs/guide/proofs.md is its manual."""

import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NoReturn

from schedproof.inputs import BadInput
from schedproof.kernel.theorems import statement
from schedproof.kernel.theorems.statement import Loop, Predicate, Theorem
from schedproof.proofs.runs import reachable, served_in_turn

__all__ = ["Loop", "main", "reachable", "served_in_turn", "theorem"]

_TEST_RUNNERS = ("_pytest.python", "unittest.case")
_NOT_CHECKED = (
    "`theorem` only states a theorem, so nothing is checked within a test. State it at the top "
    "level of a script, and give that to `pytest --schedproof` or to `schedproof.verify`"
)


def theorem(
    name: str,
    *,
    about: Callable[..., Any],
    given: Sequence[Predicate] = (),
    then: Sequence[Predicate] = (),
    lemmas: Sequence[Predicate] = (),
    loops: Sequence[Loop] = (),
    uses: Sequence[Theorem] = (),
    witness: Mapping[str, Any] | None = None,
    expect: Literal["proved", "holds", "violated"] = "proved",
    claim: str | None = None,
) -> Theorem:
    """States that for all arguments that meet `given`, `about` returns and `then` is true.

    A predicate takes, by name, the arguments of `about` that it needs; one in `then` may also take
    `result`. `lemmas` and `loops` are steps of the proof, so they are proved and never assumed.
    So are the theorems in `uses`, which then stand for each call of their functions.
    """
    script = sys._getframe(1)
    statement.note_call(script)
    while script.f_code.co_name != "<module>" and script.f_back is not None:
        script = script.f_back
        if script.f_globals.get("__name__") in _TEST_RUNNERS:
            warnings.warn(_NOT_CHECKED, stacklevel=2)
    try:
        return statement.declare(
            script,
            name=name,
            about=about,
            given=given,
            then=then,
            lemmas=lemmas,
            loops=loops,
            uses=uses,
            witness=witness,
            expect=expect,
            claim=claim,
        )
    except BadInput as error:
        if script.f_globals.get("__name__") != "__main__":
            raise
        print(f"error: {error}", file=sys.stderr)
        raise SystemExit(2) from None


def main() -> NoReturn:
    """Verifies the script that is being run, and exits as `schedproof verify` would."""
    from schedproof import cli

    caller = sys._getframe(1)
    if caller.f_code.co_name == "<module>" and caller.f_globals["__name__"] != "__main__":
        cause = 'a script is imported, so put `main()` under `if __name__ == "__main__":`'
        raise BadInput(caller.f_code.co_filename, cause, caller.f_lineno)
    raise SystemExit(cli.main(["verify", sys.argv[0], *sys.argv[1:]]))
