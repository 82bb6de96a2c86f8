"""The obligations of a finished proof, written out or put to a second solver."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from schedproof.inputs import BadInput, write_atomically
from schedproof.kernel.findings import InternalFault, Options

_CVC5_RLIMIT = 2_000_000
_CVC5_MILLISECONDS = 20_000


def certify(
    name: str, obligations: Iterable[tuple[str, str]], options: Options
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Notes and warnings for the verdict. An obligation is a title and a script that is unsat."""
    if options.export is None and not options.recheck:
        return (), ()
    scripts = list(obligations)
    notes, warnings = [], []
    if options.export is not None:
        folder = options.export / _slug(name)
        _export(folder, scripts)
        notes.append(f"wrote {len(scripts)} obligations to {folder}")
    if options.recheck:
        undecided = []
        for number, (title, text) in enumerate(scripts, 1):
            options.progress(f"cvc5: obligation {number} of {len(scripts)}")
            answer = ask_cvc5(text)
            if answer == "sat":
                raise InternalFault(f"Z3 and cvc5 disagree on '{title}' of {name}")
            if answer != "unsat":
                undecided.append(f"{number} ({title})")
        notes.append(
            f"cvc5 confirmed {len(scripts) - len(undecided)} of {len(scripts)} obligations"
        )
        if undecided:
            warnings.append(f"cvc5 could not decide: {'; '.join(undecided)}")
    return tuple(notes), tuple(warnings)


def ask_cvc5(text: str) -> str:
    """Its answer: "sat", "unsat", or a line that starts with "unknown"."""
    import cvc5

    manager = cvc5.TermManager()
    solver = cvc5.Solver(manager)
    solver.setOption("rlimit-per", str(_CVC5_RLIMIT))
    solver.setOption("tlimit-per", str(_CVC5_MILLISECONDS))
    solver.setOption("nl-ext-tplanes", "true")
    symbols = cvc5.SymbolManager(manager)
    parser = cvc5.InputParser(solver, symbols)
    parser.setStringInput(cvc5.InputLanguage.SMT_LIB_2_6, text, "obligation")
    output = ""
    while not (command := parser.nextCommand()).isNull():
        output += command.invoke(solver, symbols)
    return output.strip()


def _export(folder: Path, scripts: Sequence[tuple[str, str]]) -> None:
    try:
        for stale in folder.glob("[0-9][0-9][0-9]*-*.smt2"):
            stale.unlink()
        for number, (title, text) in enumerate(scripts, 1):
            write_atomically(folder / f"{number:03}-{_slug(title)}.smt2", text)
    except OSError as error:
        raise BadInput(folder, f"cannot be written: {error.strerror}") from None


def _slug(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9_]+", "-", text).strip("-")[:60] or "proof"
