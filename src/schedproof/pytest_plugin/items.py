"""Each model, proof script and trace as one test item. Collecting runs none of the user's code."""

import ast
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import pytest

from schedproof.inputs import BadInput, printable, read_bytes, shown
from schedproof.project.runner.fresh_process import run_verify
from schedproof.project.suite.discovery import passed_over, subjects_at
from schedproof.project.suite.imports import MAX_SOURCE_BYTES


class Suite:
    def __init__(self, config: pytest.Config, paths: Sequence[Path]) -> None:
        self._config = config
        try:
            found = [subject for path in paths for subject in subjects_at(path)]
        except BadInput as error:
            raise pytest.UsageError(f"schedproof: {error}") from None
        self._files = {subject.path.resolve(): subject.path for subject in found}
        self._notices = [n for path in paths if path.is_dir() for n in passed_over(path, found)]
        self._unmet: dict[Path, Path] = {}
        """Those that pytest's arguments choose, until it comes upon them."""

    @pytest.hookimpl(trylast=True)
    def pytest_sessionstart(self) -> None:
        """`testpaths` must not hide a suite that was asked for. Paths as arguments still choose."""
        config = self._config
        if config.args_source is not pytest.Config.ArgsSource.ARGS or config.getoption(
            "schedproof"
        ):
            roots = self._resolved(config.args)
            config.args += [
                str(path)
                for real, path in self._files.items()
                if not any(real.is_relative_to(root) for root in roots)
            ]
        # Here, and not while collecting, which the process that reports does not do under xdist.
        roots, ignored = self._resolved(config.args), self._resolved(config.getoption("ignore"))
        for real, path in self._files.items():
            is_below = any(map(real.is_relative_to, roots))
            if real in roots or (is_below and not any(map(real.is_relative_to, ignored))):
                self._unmet[real] = path
            else:
                self._notices.append(f"{shown(path)}: skipped, as pytest's arguments leave it out")

    def _resolved(self, names: Sequence[str] | None) -> list[Path]:
        here = self._config.invocation_params.dir
        return [(here / str(name).partition("::")[0]).resolve() for name in names or ()]

    @pytest.hookimpl(wrapper=True)
    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> Any:
        others = yield
        if file_path.resolve() not in self._files:
            return others
        self._unmet.pop(file_path.resolve(), None)
        # pytest would import a proof script that is given by name, even if it holds no tests.
        kept = others if others and _may_hold_tests(file_path, self._config) else ()
        return [SubjectFile.from_parent(parent, path=file_path), *kept]

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(
        self, session: pytest.Session, items: list[pytest.Item]
    ) -> None:
        """pytest enters no folder such as build/, so what lies there is added here."""
        for path in self._unmet.values():
            items += SubjectFile.from_parent(session, path=path).collect()

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        for notice in self._notices:
            terminalreporter.write_line(f"schedproof: {printable(notice)}")


def _may_hold_tests(path: Path, config: pytest.Config) -> bool:
    """Whether pytest would find tests there without this plugin, going by names."""
    try:
        source = read_bytes(path, MAX_SOURCE_BYTES) if path.suffix == ".py" else b""
        nodes = list(ast.walk(ast.parse(source)))
    except (BadInput, SyntaxError, ValueError, RecursionError):
        return False  # Its own item fails.
    if config.getoption("doctestmodules", False) and b">>>" in source:
        return True
    names = [getattr(node, key, None) for node in nodes for key in ("name", "asname", "id", "attr")]
    starts = [*config.getini("python_functions"), *config.getini("python_classes")]
    return any(map(path.match, config.getini("python_files"))) and any(
        fnmatchcase(name, f"{start}*") for name in names if name for start in starts
    )


class SubjectFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        item = VerifyItem.from_parent(self, name="verify")
        item.add_marker("schedproof")
        yield item


class VerifyItem(pytest.Item):
    def runtest(self) -> None:
        words = [str(self.path), *self.config.getini("schedproof_flags")]
        ran = run_verify(words, self.config.rootpath)
        if ran.status or ran.found is None:
            pytest.fail((ran.output + ran.errors).strip(), pytrace=False)
        self.add_report_section("call", "verdicts", ran.output)
        warnings = [warning for result in ran.found.results for warning in result.warnings]
        for warning in dict.fromkeys([*warnings, *ran.found.notices]):
            self.warn(UserWarning(printable(warning)))

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.nodeid
