"""The reports that `verify` writes to files."""

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from schedproof.inputs import BadInput, write_atomically
from schedproof.project.runner.results import Verification

_FORMATS = ("junit", "sarif", "summary", "html")
_SOURCES = (".py", ".toml", ".itf.json")


def check_targets(arguments: Namespace) -> None:
    """Before the work, not after it. `--junit models/a.toml` must not cost anybody a model."""
    taken = {os.path.realpath(name): "--baseline" for name in arguments.baseline if name}
    for name, path in _targets(arguments).items():
        flag = f"--{name}"
        if os.path.isdir(path):  # noqa: PTH112 (it never raises)
            raise BadInput(path, f"{flag} takes a file to write, and this is a folder")
        if path.name.lower().endswith(_SOURCES):
            raise BadInput(path, f"{flag} takes a file to write, and this is the name of a source")
        if (other := taken.setdefault(os.path.realpath(path), flag)) != flag:
            raise BadInput(path, f"{other} and {flag} name the same file")


def void_reports(words: Sequence[str]) -> None:
    """Replace each older report that these arguments of `verify` name by one that is not green.

    This comes before all else, even before the arguments are judged, because a process can end in
    ways that leave it no chance to write.
    """
    parser = ArgumentParser(add_help=False, allow_abbrev=False)
    for name in _FORMATS:
        parser.add_argument(f"--{name}", nargs="?")
    parser.add_argument("--baseline", nargs="?", action="append", default=[])
    arguments = parser.parse_known_args(words)[0]
    unfinished = Verification(
        errors=(BadInput(None, "the run did not finish; nothing was decided"),)
    )
    for name, path in _targets(arguments).items():
        alone = Namespace(**{name: path}, baseline=arguments.baseline)
        with suppress(BadInput, OSError):  # the run itself reports these
            check_targets(alone)
            if path.is_file() and not _is_appended_to(path):
                _write(path, _text(name, Namespace(baseline=[]), unfinished, 0.0))


def write_reports(
    arguments: Namespace, outcome: Verification, seconds: float
) -> tuple[BadInput, ...]:
    """Also after a run that failed, so that no report of an earlier run is left to look green."""
    errors = []
    for name, path in _targets(arguments).items():
        try:
            _write(path, _text(name, arguments, outcome, seconds))
        except OSError as error:
            errors.append(BadInput(path, f"cannot be written: {error.strerror}"))
    return tuple(errors)


def _targets(arguments: Namespace) -> dict[str, Path]:
    given = {name: getattr(arguments, name, None) for name in _FORMATS}
    return {name: Path(path) for name, path in given.items() if path is not None}


def _text(name: str, arguments: Namespace, outcome: Verification, seconds: float) -> str:
    if name == "junit":
        from schedproof.explain.junit import junit_report

        return junit_report(outcome, seconds)
    if name == "html":
        from schedproof.explain.html import verify_page

        return verify_page(outcome)
    if name == "sarif":
        from schedproof.explain.sarif import sarif_report

        return sarif_report(outcome, next(map(Path, arguments.baseline), None))
    from schedproof.explain.job_summary import job_summary

    return job_summary(outcome, seconds)


def _is_appended_to(path: Path) -> bool:
    """A device is not replaced, nor the file to which GitHub has a step add its summary."""
    is_shared = path == Path(os.environ.get("GITHUB_STEP_SUMMARY", ""))
    is_stream = path.absolute().parts[1:2] == ("dev",) and path.parent.name in ("dev", "fd")
    return is_shared or is_stream or (path.exists() and not path.is_file())


def _write(path: Path, text: str) -> None:
    if _is_appended_to(path):
        with path.open("a", encoding="utf-8") as file:
            file.write(text)
    else:
        write_atomically(Path(os.path.realpath(path)), text)
