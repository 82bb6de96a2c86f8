import json
import textwrap
from dataclasses import dataclass
from functools import cache, partial

import pytest

from schedproof.cli import main
from schedproof.kernel.findings import Options
from schedproof.project.runner.settings import Settings
from schedproof.project.runner.warming import preload, rehearse

SCOPE = "gpus = 8\n\n[scope]\njobs = 3\nneeds = [1, 8]\ndurations = [1, 2]\n"
GREEDY = """\
from schedspec import Job, View


def policy(view: View, *, spare: int = 0) -> list[Job]:
    run = [job for job in view.jobs if job.running]
    free = view.gpus - spare - sum(job.need for job in run)
    for job in view.jobs:
        if job.running:
            continue
        if job.need > free:
            continue  # skip
        run.append(job)
        free -= job.need
    return run
"""


@dataclass
class Ran:
    status: int
    out: str
    err: str

    @property
    def results(self):
        return json.loads(self.out)["results"]

    @property
    def verdicts(self):
        return {result["property"]: result["verdict"] for result in self.results}

    def of(self, name):
        (result,) = (result for result in self.results if result["property"] == name)
        return result


class Project:
    """A user's folder, in which commands run."""

    greedy = GREEDY
    patient = GREEDY.replace("continue  # skip", "break")
    scope = SCOPE

    def __init__(self, root, capsys):
        self.root, self._capsys = root, capsys

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text))
        return name

    def model(self, policy, name="m.toml", *, top="", bottom="", jobs=3):
        scope = SCOPE.replace("jobs = 3", f"jobs = {jobs}")
        return self.write(name, f'policy = "{policy}"\n{top}{scope}{bottom}')

    def own(self, source, name="m.toml", **rest):
        self.write((self.root / name).with_name("policies.py"), source)
        return self.model("policies.py:policy", name, **rest)

    def run(self, *arguments):
        status = main(arguments)
        return Ran(status, *self._capsys.readouterr())

    def explore(self, *arguments):
        engine = [] if "--engine" in arguments else ["--engine", "explore"]
        return self.run("verify", "--json", *engine, *arguments)


@cache
def warm_up():
    preload(None)
    rehearse(Settings())


@pytest.fixture
def project(tmp_path, monkeypatch, capsys):
    warm_up()
    monkeypatch.setattr("schedproof.tools.verify.selection.Options", partial(Options, runs=40))
    monkeypatch.chdir(tmp_path)
    for name in ("CI", "COLUMNS", "NO_COLOR", "FORCE_COLOR"):
        monkeypatch.delenv(name, raising=False)
    return Project(tmp_path, capsys)
