import linecache
import os
import py_compile
import sys

import pytest

from schedproof.inputs import BadInput
from schedproof.project.suite.assembly import assemble
from schedproof.project.suite.discovery import passed_over, subjects_at, without_repeats
from schedproof.project.suite.imports import _bytecode_of
from schedproof.project.suite.model import read_model
from schedproof.project.suite.slips import slips_of_model


def answer(project, model):
    with assemble(read_model(project.root / model)) as assembly:
        return assembly.policy(None)


def test_folders_with_the_same_file_names_never_mix(project):
    for folder in "ab":
        project.write(f"{folder}/helpers.py", f"NAME = {folder!r}")
        project.write(f"{folder}/late.py", f"NAME = {folder!r}")
        source = """
            import helpers
            def policy(view):
                import late
                return helpers.NAME + late.NAME
        """
        project.own(source, f"{folder}/m.toml")
    assert [answer(project, f"{folder}/m.toml") for folder in "aba"] == ["aa", "bb", "aa"]
    assert not {"helpers", "late", "policies"} & sys.modules.keys()
    assert not list(project.root.rglob("__pycache__"))


@pytest.mark.parametrize("init", [True, False])
@pytest.mark.parametrize("policy", ["../team/rules/pick.py:policy", "team.rules.pick:policy"])
def test_packages(project, policy, init):
    for package in ("team", "team/rules") * init:
        project.write(f"{package}/__init__.py", "")
    project.write("team/limits.py", "LIMIT = 7")
    start = "from ..limits" if init else "from team.limits"
    project.write("team/rules/pick.py", f"{start} import LIMIT\ndef policy(view): return LIMIT")
    assert answer(project, project.model(policy, "models/m.toml")) == 7
    assert "team" not in sys.modules


def test_bytecode_of_the_reference_is_matched_by_its_text(tmp_path):
    path, text = tmp_path / "module.py", "ANSWER = 1\n"
    path.write_text(text)
    py_compile.compile(path, invalidation_mode=py_compile.PycInvalidationMode.TIMESTAMP)
    assert _bytecode_of(text, str(path)) is None
    py_compile.compile(path, invalidation_mode=py_compile.PycInvalidationMode.CHECKED_HASH)
    assert _bytecode_of(text, str(path)) == compile(text, str(path), "exec")
    assert _bytecode_of("ANSWER = 2\n", str(path)) is None


def test_stale_bytecode_is_never_used(project):
    project.own("from helpers import policy")
    path = project.root / project.write("helpers.py", "def policy(view): return 1")
    py_compile.compile(path)
    before = path.stat()
    path.write_text("def policy(view): return 2")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert answer(project, "m.toml") == 2


def test_the_source_stays_the_text_that_was_compiled(project):
    with assemble(read_model(project.root / project.own(project.greedy))) as assembly:
        project.write("policies.py", project.patient)
        linecache.checkcache()
        assert "".join(linecache.getlines(assembly.policy.__code__.co_filename)) == project.greedy


def test_a_file_named_like_a_standard_module(project):
    project.write("queue.py", "def policy(view): return 5")
    assert answer(project, project.model("queue.py:policy")) == 5
    assert hasattr(__import__("queue"), "Queue")
    with pytest.raises(BadInput, match=r"policies.py:1: queue.py has the name of a module"):
        answer(project, project.own("from queue import policy"))


def test_a_package_is_not_passed_over_for_a_standard_module(project):
    project.write("statistics/__init__.py", "def mean(values): return 0")
    with pytest.raises(BadInput, match=r"policies.py:1: statistics/ has the name of a module"):
        answer(project, project.own("from statistics import mean as policy"))


def test_params_reach_the_policy(project):
    ran = project.explore(project.own(project.patient, bottom="[params]\nspare = 1"))
    assert (ran.status, ran.verdicts["deadlock-free"]) == (1, "violated")


def test_what_a_policy_prints_stays_out_of_the_json(project):
    noisy = project.patient.replace("    return run", "    print('x')\n    return run")
    ran = project.explore(project.own("print('loading')\n" + noisy))
    assert (ran.status, ran.verdicts["capacity"]) == (0, "holds")


def test_a_policy_that_raises_is_a_crash_with_its_line(project):
    ran = project.explore(project.own("def policy(view):\n    return [view.jobs[0]]\n"))
    assert (ran.status, ran.verdicts["no-crash"]) == (1, "violated")
    assert "policies.py:2" in ran.of("no-crash")["reason"]
    assert ran.verdicts["no-starvation"] == "unknown"


def test_a_policy_that_loops_for_ever_never_passes(project):
    ran = project.explore(project.own("def policy(view):\n    while True:\n        pass\n"))
    assert ran.status in (1, 3)
    assert "policies.py:" in ran.of("no-crash")["reason"]
    assert ran.verdicts["no-crash"] != "holds"


def test_a_random_policy_never_passes(project):
    source = "import random\ndef policy(view):\n    return view.jobs[: random.randrange(1, 2)]\n"
    ran = project.run("verify", "--json", project.own(source))
    assert (ran.status, set(ran.verdicts.values())) == (3, {"unknown"})
    assert "not deterministic" in ran.of("capacity")["reason"]


def test_a_policy_that_ends_its_process_never_passes(project):
    ran = project.explore(project.own("import os\ndef policy(view):\n    os._exit(0)\n"))
    assert (ran.status, set(ran.verdicts.values())) == (3, {"unknown"})
    assert "died" in ran.of("capacity")["reason"]


OWN_RULES = "from rules import NAME\ndef policy(view): return NAME"


@pytest.mark.parametrize(
    ("source", "places"),
    [
        (OWN_RULES, ["new", "old"]),
        (OWN_RULES, ["new", "."]),
        ("def policy(view):\n    import rules\n    return rules.NAME", ["new", "old"]),
        ("def policy(view):\n    import rules\n    return rules.NAME", [".", "old"]),
        ("from lib import rules\ndef policy(view): return rules.NAME", ["new/lib", "old/lib"]),
        ("import importlib\npolicy = importlib.import_module('rules').policy", ["new", "old"]),
        ("from shared import policy", ["new", "old"]),
        (
            "import os, sys\nsys.path.insert(0, os.path.dirname(__file__) + '/lib')\n" + OWN_RULES,
            ["new/lib", "old/lib"],
        ),
        (
            "import os, sys\nsys.path.append(os.path.dirname(__file__) + '/lib')\n" + OWN_RULES,
            ["new/lib", "old/lib"],
        ),
        ("name = 'rules'\npolicy = __import__(name).policy", ["new", "old"]),
    ],
)
def test_two_files_of_one_name_are_never_taken_for_each_other(project, source, places):
    project.write("shared.py", OWN_RULES)
    for place in places:
        project.write(f"{place}/rules.py", f"NAME = {place!r}\ndef policy(view): return NAME")
    with pytest.raises(BadInput, match="rules` is both"):
        answer(project, old_and_new(project, source))


@pytest.mark.parametrize("places", [["."], ["new", "old"]])
def test_one_shared_file_or_two_packages_are_no_clash(project, places):
    for place in places:
        project.write(f"{place}/rules.py", "NAME = []")
    for package in {*places} - {"."}:
        project.write(f"{package}/__init__.py", "")
    source = OWN_RULES if places == ["."] else OWN_RULES.replace("rules", ".rules")
    with assemble(read_model(project.root / old_and_new(project, source))) as assembly:
        assert "conforms" in assembly.properties


def old_and_new(project, source):
    for folder in ("old", "new"):
        project.write(f"{folder}/policy.py", source)
    return project.model("new/policy.py:policy", top='conforms-to = "old/policy.py:policy"\n')


def test_an_installed_copy_comes_after_a_package_without_init(project, monkeypatch):
    project.write("src/team/pick.py", "from team.extra import MORE\ndef policy(view): return MORE")
    project.write("env/site-packages/team/pick.py", "def policy(view): return 0")
    project.write("env/site-packages/team/extra.py", "MORE = 7")
    monkeypatch.syspath_prepend(project.root / "env/site-packages")
    assert answer(project, project.model("team.pick:policy", "models/m.toml")) == 7


def test_a_file_is_not_taken_from_another_package_of_its_name(project):
    for version, text in {"new": "False", "old": "True"}.items():
        project.write(f"{version}/team/__init__.py", "")
        project.write(f"{version}/team/checks.py", f"def is_old(state): return {text}")
    project.write("new/team/pick.py", project.patient)
    top = 'invariants.old = "old/team/checks.py:is_old"\n'
    with assemble(
        read_model(project.root / project.model("new/team/pick.py:policy", top=top))
    ) as a:
        assert a.machine.properties["old"].predicate(a.machine.initial)


def test_a_module_that_a_model_names_is_not_taken_from_beside_its_policy(project):
    project.write("pick.py", project.patient)
    project.write("new/pick.py", project.greedy)
    ran = project.explore(project.model("new/pick.py:policy", top='conforms-to = "pick:policy"\n'))
    assert ran.status == 2 and "m.toml:2: `pick` is both pick.py and new/pick.py" in ran.err


MODES = """\
import enum
Mode = enum.Enum("Mode", "NORMAL DRAIN")
def policy(view): return Mode.DRAIN
def drains(mode): return mode is Mode.DRAIN
"""


@pytest.mark.parametrize(
    ("policy", "check"),
    [
        ("sched.py", "sched.py"),
        ("modes.v2.py", "modes.v2.py"),
        ("team/modes.py", "adapter.py"),
        ("adapter.py", "team/modes.py"),
    ],
)
def test_a_policy_and_a_check_share_the_classes_of_a_file(project, policy, check):
    for name in ("sched.py", "modes.v2.py", "team/modes.py"):
        project.write(name, MODES)
    project.write("adapter.py", "from team.modes import drains, policy")
    model = project.model(f"{policy}:policy", top=f'invariants.drains = "{check}:drains"\n')
    with assemble(read_model(project.root / model)) as assembly:
        assert assembly.machine.properties["drains"].predicate(assembly.policy(None))
        assert not assembly.code.notices


def notes(project, model):
    with assemble(read_model(project.root / model)) as assembly:
        return "\n".join(slips_of_model(assembly, model))


def test_a_file_that_the_code_imports_under_two_names_gets_a_note(project):
    project.write("models/modes.py", MODES)
    model = project.own("import modes\nfrom models.modes import policy", "models/m.toml")
    assert "imported both as `modes` and as `models.modes`" in notes(project, model)


@pytest.mark.parametrize(("change", "taken"), [("insert(0, ", "v2"), ("append(", ".")])
def test_a_folder_at_the_front_of_the_path_comes_first(project, change, taken):
    for place in (".", "v2"):
        project.write(f"{place}/rules.py", f"NAME = {place!r}")
    source = f"import sys\nsys.path.{change}{str(project.root / 'v2')!r})\n{OWN_RULES}"
    model = project.own(source, "models/m.toml")
    assert answer(project, model) == taken
    assert "`rules` is taken from" in notes(project, model)


def test_what_a_link_passes_over_is_named(project):
    project.own(project.patient, "models/a/m.toml")
    project.write("models/b/policies.py", project.greedy)
    (project.root / "models/b/m.toml").symlink_to("../a/m.toml")
    assert "and not models/b/policies.py" in notes(project, "models/b/m.toml")
    assert not notes(project, "models/a/m.toml")
    assert passed_over(project.root, without_repeats(subjects_at(project.root))) == [
        "models/b/m.toml: skipped, as it is the same file as models/a/m.toml"
    ]


@pytest.mark.parametrize("rest", ["*, service=None", "limit=3, service=None"])
def test_an_optional_service_is_given_wherever_it_stands(project, rest):
    source = f"""
        class Idle:
            def __init__(self, gpus): self.is_broken = True
            def submit(self, job): pass
            def finish(self, job): pass
            def schedule(self): return []
        def is_whole(state, {rest}): return service is None or not service.is_broken
    """
    project.write("idle.py", source)
    top = 'service = "idle.py:Idle"\ninvariants.whole = "idle.py:is_whole"\n'
    with assemble(read_model(project.root / project.write("m.toml", top + project.scope))) as made:
        assert not made.machine.properties["whole"].predicate(made.machine.initial)
