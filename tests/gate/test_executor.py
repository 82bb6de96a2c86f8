import os
from functools import partial
from pathlib import Path

import pytest

from schedproof.inputs import BadInput, read_text
from schedproof.kernel.findings import InternalFault
from schedproof.project.runner.executor import executor


def square(number, link):
    return number * number


def shout(source, link, *, target):
    text = read_text(source, 100)
    Path("stray.txt").write_text("not wanted")
    target.parent.mkdir(exist_ok=True)
    target.write_text(text.upper())
    return source, f"read {source}", list(os.fsencode(Path.cwd()))


def fail(how, link):
    if how == "hang":
        link.stage("sleeping", 0.05)
        while True:
            pass
    if how == "die":
        os._exit(9)
    raise BadInput("m.toml", "no good", 3) if how == "refuse" else KeyError(how)


@pytest.fixture(params=["here", "cluster"])
def address(request, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    return request.getfixturevalue("cluster") if request.param == "cluster" else None


def test_answers_come_in_the_order_of_the_tasks(address):
    shown = []
    with executor(address, 2) as pool:
        assert pool.map(square, range(7), lambda *now: shown.append(now)) == [
            n * n for n in range(7)
        ]
    assert shown[-1] == (7, 7, [])


def test_a_task_that_fails_is_never_an_answer(address):
    with executor(address, 1) as pool:
        with pytest.raises(BadInput, match=r"m\.toml:3: no good"):
            pool.map(fail, ["refuse"])
        with pytest.raises(InternalFault, match="KeyError"):
            pool.map(fail, ["crash"])
        with pytest.raises(BadInput, match=r"die gave no answer: .* exit status 9"):
            pool.map(fail, ["die"])
        with pytest.raises(BadInput, match="hang gave no answer: it was stopped"):
            pool.map(fail, ["hang"])


@pytest.mark.parametrize("address", ["cluster"], indirect=True)
def test_a_cluster_works_on_copies_and_brings_back_only_the_outputs(address, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source, target = tmp_path / "in.txt", tmp_path / "out/loud.txt"
    source.write_text("quiet")
    with executor(address, 1, files=[source], outputs=[target.parent]) as pool:
        source.unlink()
        ((path, message, folder),) = pool.map(partial(shout, target=target), [source])
    assert (path, message) == (source, f"read {source}")
    assert bytes(folder) != os.fsencode(tmp_path)
    assert target.read_text() == "QUIET"
    assert not (tmp_path / "stray.txt").exists()
