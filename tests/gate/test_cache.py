"""Whatever changes a verdict is noticed, and nothing else costs a second check."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from command_line.test_verify import SCRIPT
from schedproof.inputs import cache_folder
from schedproof.project.cache import store
from schedproof.project.cache.installation import interpreter

MACHINE = """\
from schedspec import Always, Machine
{top}


def step(busy: int, event: int) -> int:
    {late}
    return {count}


fits = Always(lambda busy: busy < 2)
machine = Machine(initial=0, events=[0], step=step, properties=dict(capacity=fits))
"""
MAIN = "if __name__ == '__main__':\n    main()"
HERE = "import json, os, pathlib, sys\nHERE = pathlib.Path(__file__).parent\n"


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))


def capacity(project, *flags):
    """The verdict, and whether it came from the cache."""
    ran = project.explore("--property", "capacity", *flags)
    assert ran.status in (0, 1, 3), ran.err
    return ran.verdicts["capacity"], json.loads(ran.out)["cached"] == [0]


def suite(project, top="", count="COUNT", late="pass"):
    """A machine that is quick to check, and overcommits from a `count` of 2 on."""
    project.write("models/policies.py", MACHINE.format(top=top, late=late, count=count))
    project.write("models/m.toml", 'machine = "policies.py:machine"')


def is_noticed(project, change):
    assert capacity(project) == ("holds", False)
    assert capacity(project) == ("holds", True)
    change()
    return capacity(project) == ("violated", False)


@pytest.mark.parametrize(
    ("top", "late", "file"),
    [
        ("from helper import COUNT", "pass", "models/helper.py"),
        ("", "from helper import COUNT", "helper.py"),
        ("from deep.inner import COUNT", "pass", "src/deep/inner.py"),
        (HERE + "exec((HERE / 'count.txt').read_text())", "pass", "models/count.txt"),
        (
            HERE + "sys.path.insert(0, str(HERE.parent / 'lib'))\nfrom helper import COUNT",
            "pass",
            "lib/helper.py",
        ),
        (
            HERE + "sys.path.append('env/site-packages')\nfrom helper import COUNT",
            "pass",
            "env/site-packages/helper.py",
        ),
    ],
    ids=["helper", "late", "namespace", "data", "own path", "installed"],
)
def test_an_edit_to_whatever_is_read_is_noticed(project, monkeypatch, top, late, file):
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    suite(project, top, late=late)
    project.write(file, "COUNT = 1")
    before = (project.root / file).stat()

    def edit():
        project.write(file, "COUNT = 2")
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))

    assert is_noticed(project, edit)


@pytest.mark.parametrize(
    ("top", "file"),
    [
        ("from helper import COUNT", "models/helper.py"),
        ("from helper import COUNT", "helper/__init__.py"),
        ("try:\n    from local import COUNT\nexcept ImportError:\n    COUNT = 1", "local.py"),
        ("import numpy\nCOUNT = getattr(numpy, 'COUNT', 1)", "models/numpy.py"),
        (HERE + "COUNT = 1 + (HERE / 'flag').exists()", "models/flag"),
        (HERE + "COUNT = 1 + len(list(HERE.glob('*.csv')))", "models/more.csv"),
    ],
    ids=["nearer", "package", "optional", "library", "looked for", "listed"],
)
def test_a_new_file_that_would_be_found_is_noticed(project, top, file):
    suite(project, top)
    project.write("helper.py", "COUNT = 1")
    assert is_noticed(project, lambda: project.write(file, "COUNT = 2"))


def test_a_link_that_comes_to_lead_to_a_module_is_noticed(project):
    suite(project, "try:\n    from local import COUNT\nexcept ImportError:\n    COUNT = 1")
    (project.root / "local.py").symlink_to("generated/local.py")
    assert is_noticed(project, lambda: project.write("generated/local.py", "COUNT = 2"))


def test_a_variable_and_a_link_are_noticed(project, monkeypatch):
    suite(project, "import os\nCOUNT = int(os.environ.get('COUNT', 1))")
    assert is_noticed(project, lambda: monkeypatch.setenv("COUNT", "2"))

    link = project.root / "models/policies.py"
    for count in (1, 2):
        project.write(f"v{count}.py", MACHINE.format(top="", late="pass", count=count))

    def point_at(name):
        link.unlink()
        link.symlink_to(project.root / name)

    point_at("v1.py")
    assert is_noticed(project, lambda: point_at("v2.py"))


@pytest.mark.parametrize(
    "count", ["os.path.getsize('file')", "int(os.readlink('link'))", "int(os.getenvb(b'COUNT'))"]
)
def test_what_is_read_without_opening_a_file_is_noticed(project, monkeypatch, count):
    def set_to(number):
        project.write("file", "x" * number)
        (project.root / "link").unlink(missing_ok=True)
        (project.root / "link").symlink_to(str(number))
        monkeypatch.setenv("COUNT", str(number))

    suite(project, f"import os\nCOUNT = {count}")
    set_to(1)
    assert is_noticed(project, lambda: set_to(2))


@pytest.mark.parametrize(
    "count",
    [
        "len(os.read(os.open('n', os.O_RDONLY, dir_fd=os.open('conf', os.O_RDONLY)), 9))",
        "sum(entry.stat().st_size for entry in os.scandir('conf'))",
        "int(os.stat('conf/n').st_mtime)",
        "int(pathlib.Path('conf/n').stat().st_mtime)",
        "1 + os.access('conf/n', os.X_OK)",
        "len(mmap.mmap(os.open('conf/n', os.O_RDONLY), 0, access=mmap.ACCESS_READ))",
    ],
    ids=["dir_fd", "entries", "date", "date by pathlib", "permission", "mmap"],
)
def test_a_read_that_is_not_followed_is_not_kept(project, count):
    def set_to(number):
        file = project.root / project.write("conf/n", "x" * number)
        file.chmod(0o600 + 0o100 * (number - 1))
        os.utime(file, (number, number))

    suite(project, f"import mmap, os, pathlib\nCOUNT = {count}")
    set_to(1)
    assert [capacity(project) for _ in "12"] == [("holds", False)] * 2
    set_to(2)
    assert capacity(project) == ("violated", False)


def test_a_read_that_raises_no_event_is_noticed_by_the_digest(project):
    """The mask of new files stands for a clock, or for what a compiled extension reads."""
    suite(project, "import os\nMASK = os.umask(0o22)\nos.umask(MASK)\nCOUNT = 1 + (MASK == 0o27)")
    before = os.umask(0o22)
    try:
        assert is_noticed(project, lambda: os.umask(0o27))
    finally:
        os.umask(before)


def test_a_file_that_becomes_a_folder_is_noticed(project):
    suite(project, "import os\nCOUNT = len(list(os.walk('conf')))")
    file = project.root / project.write("conf/n", "")
    assert is_noticed(project, lambda: (file.unlink(), file.mkdir()))


def test_pure_code_is_not_loaded_again(project, monkeypatch):
    suite(project, "import math\nCOUNT = math.floor(1.5)")
    monkeypatch.delattr(store, "digest_elsewhere")
    assert [capacity(project)[1] for _ in "12"] == [False, True]


def test_the_interpreters_flags_count():
    def described(*flags, **variables):
        code = "from schedproof.project.cache.installation import interpreter; print(interpreter())"
        command = [sys.executable, *flags, "-c", code]
        return subprocess.check_output(command, env=os.environ | variables)

    plain = described()
    assert described("-P") == plain
    assert plain not in (described(PYTHONOPTIMIZE="1"), described("-W", "error"))


def test_a_model_that_another_names_is_missed_when_it_goes(project):
    project.model("fcfs", "other.toml")
    model = project.model("fcfs", top='fixed_by = ["other.toml"]\n', jobs=1)
    assert [capacity(project, model)[1] for _ in "12"] == [False, True]
    (project.root / "other.toml").unlink()
    assert project.explore("--property", "capacity", model).status == 2


def test_flags_count_and_unrelated_files_and_workers_do_not(project):
    suite(project, count=1)
    capacity(project)
    for name in ("models/unused.py", "report.xml", "out/page.html"):
        project.write(name, "")
    assert capacity(project, "--workers", "3") == ("holds", True)
    for flags in ("--seed 1", "--no-reduce", "--no-cache", "--states 9"):
        assert capacity(project, *flags.split()) == ("holds", False)
    for engine, verdict in (("fuzz", "tested"), ("prove", "holds")):
        found = [capacity(project, "--engine", engine) for _ in "12"]
        assert found == [(verdict, False), (verdict, True)]


def test_the_tool_and_its_solvers_count(project, monkeypatch):
    suite(project, count=1)
    files = store.tool_files()
    copy = shutil.copy(files["schedspec/machine.py"], project.root / "transition.txt")
    monkeypatch.setattr(store, "tool_files", lambda: {**files, "schedspec/machine.py": copy})
    assert [capacity(project)[1] for _ in "12"] == [False, True]
    copy.write_text("# another version")
    assert not capacity(project)[1]
    monkeypatch.setattr(store, "interpreter", lambda: "another")
    assert [capacity(project)[1] for _ in "12"] == [False, False]  # Nor is the worker's the same.
    monkeypatch.setattr(store, "interpreter", interpreter)
    assert any(name.startswith("z3_solver-") for name in store.installed())
    monkeypatch.setattr(store, "installed", lambda: ["z3_solver-9.9"])
    assert not capacity(project)[1]


@pytest.mark.parametrize(
    ("top", "flags"),
    [
        ("", "--seconds 0.000001"),
        ("import subprocess, sys\nsubprocess.run([sys.executable, '-S', '-c', ''])", ""),
        ("import sqlite3\nsqlite3.connect(':memory:')", ""),
        ("open(__file__, 'a').write('#')", ""),
    ],
    ids=["time-out", "program", "database", "edited meanwhile"],
)
def test_what_might_not_recur_is_not_kept(project, top, flags):
    suite(project, top, count=1)
    verdict = "unknown" if flags else "holds"
    assert [capacity(project, *flags.split()) for _ in "12"] == [(verdict, False)] * 2


def test_a_cached_violation_has_its_trace_and_its_story(project):
    project.model("first-fit", "models/m.toml")
    first = project.run("verify", "--engine", "explore")
    trace = project.root / ".schedproof/m.no-starvation.itf.json"
    text = trace.read_text()
    for spoil in (lambda: shutil.rmtree(trace.parent), lambda: trace.write_text("{")):
        spoil()
        again = project.run("verify", "--engine", "explore")
        assert (again.status, trace.read_text()) == (1, text)
        assert again.out.splitlines()[:-1] == first.out.splitlines()[:-1]
        assert "all from the cache" in again.out and "cache" not in first.out


def test_a_damaged_cache_costs_only_time(project):
    suite(project, count=1)
    capacity(project)
    kept = {path: path.read_bytes() for path in (cache_folder() / "results").iterdir()}
    suite(project, count=2)
    other = max(kept.values(), key=len)
    for damage in (
        lambda d: b"",
        lambda d: d[:-9],
        lambda d: d[:50] + b"?" + d[51:],
        lambda d: other,
    ):
        for path, data in kept.items():
            path.write_bytes(damage(data))
        assert capacity(project) == ("violated", False)
    shutil.rmtree(cache_folder())
    cache_folder().write_text("no folder")
    assert capacity(project) == ("violated", False)


def test_a_trace_counts_even_where_checks_write_theirs(project):
    suite(project, count=2)
    trace = project.explore().results[0]["trace"]
    assert [capacity(project, trace)[1] for _ in "12"] == [False, True]
    project.write(trace, "{")
    assert project.explore(trace).status == 2


@pytest.mark.slow
def test_a_script_that_is_run_directly_is_checked_anew(project):
    script = project.write("proofs/p.py", f"{SCRIPT}\nfrom schedproof.proofs import main\n{MAIN}")
    for _ in "12":
        ran = subprocess.run([sys.executable, script, "--json"], capture_output=True)
        assert (ran.returncode, json.loads(ran.stdout)["cached"]) == (1, [])
