"""Which edits of the code that a statement reaches count against a baseline."""

import json
from dataclasses import replace
from functools import partial

import pytest

from gate.baselines import HOLDS, causes
from schedproof.kernel.cpython.reach.walk import Nameless, Reach
from schedproof.project.baselines.extent import extent_of, theorem_extent
from schedproof.project.runner.results import Extent, Part
from schedproof.project.runner.scripts import theorems_in
from schedproof.project.suite.assembly import assemble
from schedproof.project.suite.model import read_model


@pytest.mark.parametrize(
    ("name", "strong", "weak", "cause"),
    [
        (
            "work-conserving",
            "work-conserving.yields_after = 4",
            "work-conserving.yields_after = 1",
            "its yields_after went from 4 to 1",
        ),
        ("work-conserving", "", "work-conserving.yields_after = 9", "its yields_after"),
        ("fair-share", "", "fair-share.lag = 1", "its lag went from 0 to 1"),
    ],
)
def test_a_term_weakens_in_one_direction(project, name, strong, weak, cause):
    old, new = (with_extent(project, name, top) for top in (strong, weak))
    assert cause in causes(project, old, new)
    assert causes(project, new, old) == ""


def test_a_table_of_bounds_is_for_one_kind_of_class(project):
    old, new = (
        with_extent(project, "bounded-wait", f'by = "{by}"\nbounded-wait.ticks = {{ 1 = 3 }}')
        for by in ("need", "tenant")
    )
    assert causes(project, old, new) == 'its by went from "need" to "tenant"'


def test_an_invariant_is_more_than_a_goal(project):
    project.write("own.py", "def own(state):\n    return len(state.jobs) < 4")
    old, new = (
        with_extent(project, "own", f'{table}.own = "own.py:own"')
        for table in ("invariants", "eventually")
    )
    assert causes(project, old, new) == "it no longer concludes `len(state.jobs) < 4`"


@pytest.mark.parametrize(
    "source",
    [
        "MOST = 3\ndef own(state): return len(state.jobs) <= MOST",
        "def own(state, most=3): return len(state.jobs) <= most",
        "def up_to(most): return lambda state: len(state.jobs) <= most\nown = up_to(3)",
        "from functools import partial\ndef few(state, most): return len(state.jobs) <= most\n"
        "own = partial(few, most=3)",
    ],
)
def test_a_limit_outside_the_body_counts(project, source):
    def result(text):
        project.write("own.py", text)
        return with_extent(project, "own", 'invariants.own = "own.py:own"')

    old, same, new = map(result, (source, f"# moved\n{source}", source.replace("3", "30")))
    assert "no longer concludes" in causes(project, old, new)
    assert causes(project, old, same) == ""


OWN = """\
from schedspec import Breach, Monitor
from schedspec.policies import fcfs
class Limits:
    QUEUE = 3
def count(state): return len(state.jobs)
def policy(view): return fcfs(view)
def stub(view): return []
def short(state): return count(state) <= Limits.QUEUE and policy is not None
def small(state, request): return request.need in sizes()
def sizes(): return (1, 8)
def watch(memory, moment):
    if memory > patience(): raise Breach("late")
    return memory + 1
def patience(): return 5
late = Monitor(Breach, watch, memory=0)
"""
OWN_MODEL = """\
policy = "own.py:policy"
gpus = 8
scope = { jobs = 3, needs = [1, 8], durations = [1], allow = "own.py:small" }
invariants.short = "own.py:short"
monitors.late = "own.py:late"
"""
MACHINE = """\
from schedspec import *
class Full(Exception): pass
def room(): return 5
def admit(queue, event):
    if len(queue) > room(): raise Full
    return (*queue, event)
def step(queue, event): return admit(queue, event) if event >= 0 else queue[1:]
machine = Machine(
    initial=(), events=(-1, 0, 1), step=step, tick=-1, live=lambda queue: queue,
    enabled=lambda queue, event: event not in queue,
    assumptions={"calm": AgainAndAgain(lambda queue: len(queue) < 9)},
    properties={
        "once": Always(lambda queue: len(set(queue)) == len(queue)),
        "leaves": EveryJobLeaves(),
        "fits": NeverRaises(Full),
    },
)
def pool():
    scope = Scope(jobs=2, needs=[1], durations=[1])
    return base_machine(first, gpus=1, scope=scope, also={"bounded-wait": {"ticks": 6}})
def first(view): return view.jobs[:1]
"""
SCRIPT = """\
from dataclasses import dataclass
from schedproof.proofs import theorem
@dataclass(frozen=True)
class Ask:
    need: int
def size(ask: Ask, xs: list[int]) -> int: return abs(ask.need)
def stub(ask: Ask, xs: list[int]) -> int: return 0
def least(): return 0
def sane(n): return n < 100
def positive(result, ask, xs): return result >= least() and result == size(ask, xs)
theorem("t", about=size, given=[lambda ask: sane(ask.need)], then=[positive])
"""


def after_edit(project, files, name, before, after):
    """The causes of weakening, when `before` becomes `after` in these files."""

    def result(before="", after=""):
        for file, text in files.items():
            project.write(file, text.replace(before, after))
        if "m.toml" not in files:
            with theorems_in(project.root / "p.py", {}) as stated:
                return replace(HOLDS, extent=theorem_extent(stated[name]))
        with assemble(read_model(project.root / "m.toml")) as assembly:
            return replace(HOLDS, extent=extent_of(assembly, name))

    assert any(before in text for text in files.values())
    return causes(project, result(), result(before, after))


@pytest.mark.parametrize(
    ("name", "before", "after", "cause"),
    [
        ("short", "QUEUE = 3", "QUEUE = 3000", "changed, in own.py:Limits"),
        ("short", "len(state.jobs)", "0", "changed, in own.py:count"),
        ("short", "def stub", "Limits.QUEUE = 9\ndef stub", "changed, in own.py:Limits"),
        ("short", "(1, 8)", "(1,)", "`request.need in sizes()` changed, in own.py:sizes"),
        ("late", "return 5", "return 50", "changed, in own.py:patience"),
        ("capacity", "own.py:policy", "own.py:stub", "no longer has own.py:policy as its policy"),
        ("short", "fcfs(view)", "fcfs(view)[:1]", ""),
        ("short", "return 5", "return 50", ""),
        ("short", "def short(state)", "short = lambda s: brief(s)\ndef brief(state)", "no longer"),
        ("short", "def short(state)", "def short(state: object)", ""),
        ("capacity", "small", "modest", ""),
        ("capacity", ', allow = "own.py:small"', "", ""),
    ],
)
def test_all_that_a_models_checks_reach_counts(project, name, before, after, cause):
    found = after_edit(project, {"own.py": OWN, "m.toml": OWN_MODEL}, name, before, after)
    assert cause in found and bool(cause) == bool(found)


@pytest.mark.parametrize(
    ("name", "before", "after", "cause"),
    [
        ("once", "len(set(queue)) == len(queue)", "True", "the property changed"),
        ("once", "event not in queue", "event < 0", "the machine's `enabled` changed"),
        ("once", "(-1, 0, 1)", "(-1, 0)", "the machine's events changed"),
        ("once", "initial=()", "initial=(0,)", "the machine's `initial` changed"),
        ("leaves", " live=lambda queue: queue,", "", "it no longer has the machine's `live`"),
        ("leaves", "tick=-1,", "tick=-1, waits=bool,", "it now has the machine's `waits`"),
        ("leaves", "Leaves()", "Leaves(among=bool)", "the property changed"),
        ("leaves", "< 9", "< 1", "`calm` changed"),
        ("fits", "return 5", "return 50", "the code that raises Full changed"),
        ("fits", "raise Full", "pass", "the code that raises Full changed"),
        ("once", "(-1, 0, 1)", "(-1, 0, 1, 2)", ""),
        ("once", "< 9", "< 1", ""),
        ("fits", "queue[1:]", "queue[2:]", ""),
        ("bounded-wait", '"ticks": 6', '"ticks": 7', "the code that raises"),
        ("bounded-wait", "jobs[:1]", "jobs[:2]", ""),
        ("bounded-wait", "(first,", "(lambda view: [],", "no longer has own.py:first as its"),
    ],
)
def test_all_of_a_machine_but_its_step_counts(project, name, before, after, cause):
    model = f'machine = "own.py:{"pool" if name == "bounded-wait" else "machine"}"'
    found = after_edit(project, {"own.py": MACHINE, "m.toml": model}, name, before, after)
    assert cause in found and bool(cause) == bool(found)


@pytest.mark.parametrize(
    ("before", "after", "cause"),
    [
        ("list[int]", "list[bool]", "the type hints of its inputs changed"),
        ("need: int", "need: bool", "the type hints of its inputs changed, in p.py:Ask"),
        ("about=size", "about=stub", "it no longer has p.py:size as its subject"),
        ("least(): return 0", "least(): return -9", "changed, in p.py:least"),
        ("n < 100", "n == 0", "`sane(ask.need)` changed, in p.py:sane"),
        ("abs(ask.need)", "max(ask.need, 0)", ""),
        ("positive", "natural", ""),
        ("lambda ask: sane(ask.need)", "", ""),
    ],
)
def test_all_that_a_theorem_reaches_counts_but_its_subject(project, before, after, cause):
    found = after_edit(project, {"p.py": SCRIPT}, "t", before, after)
    assert cause in found and bool(cause) == bool(found)


@pytest.mark.parametrize(
    "step",
    [
        "class Pool:\n    CAP = 3\n    def __call__(self, s, e): return s\nstep = Pool()",
        "def step(s, e): return s\nstep.CAP = 3",
    ],
)
def test_a_constant_that_the_step_holds_counts(project, step):
    source = f"""from schedspec import Always, Machine\n{step}
fits = Always(lambda s: s <= step.CAP)
machine = Machine(initial=0, events=(1,), step=step, properties={{"fits": fits}})"""
    files = {"own.py": source, "m.toml": 'machine = "own.py:machine"'}
    assert "the property changed" in after_edit(project, files, "fits", "CAP = 3", "CAP = 9")
    assert after_edit(project, files, "fits", "", "") == ""


def test_what_cannot_be_followed_is_never_the_same(project):
    script = SCRIPT.replace("least(): return 0", "least(): return int(open('n').read())")
    found = after_edit(project, {"p.py": script}, "t", "", "")
    assert "cannot be compared, as it reaches open" in found


def with_extent(project, name, top):
    model = project.model("fcfs", top=f"tenants = [{{}}, {{}}]\n{top}\n")
    with assemble(read_model(project.root / model), also=[name]) as assembly:
        return replace(HOLDS, extent=extent_of(assembly, name))


def test_a_theorem_that_assumes_more_or_concludes_less_turns_the_gate_red(project):
    def state(given, then):
        return project.write(
            "proofs/p.py",
            "from schedproof.proofs import theorem\n"
            "def twice(n: int) -> int:\n    return 2 * n\n"
            f"def premise(n):\n    return {given}\n"
            f"theorem('t', about=twice, given=[premise], then=[lambda result: {then}])",
        )

    project.write("old.json", project.run("verify", "--json", state("n > 0", "result > 1")).out)
    same = project.run(
        "verify", "--baseline", "old.json", state("(n>0)  # as it was", "result > 1")
    )
    assert (same.status, "none weaker than the baseline" in same.out) == (0, True)
    ran = project.run("verify", "--json", "--baseline", "old.json", state("n > 5", "result > 0"))
    (weakened,) = json.loads(ran.out)["weakened"]
    assert ran.status == 1
    assert weakened["cause"] == "it now assumes `n > 5`; it no longer concludes `result > 1`"


SERVICE = """
class Ledger:
    def __init__(self):
        self.live = []

    def __len__(self):
        return len(self.live)

    def is_sound(self):
        return len(self) <= 2

class Cluster:
    def __init__(self, gpus):
        self.ledger = Ledger()

    def submit(self, job):
        self.ledger.live.append(job.id)

    def schedule(self):
        return self.ledger.live[:1]

    def finish(self, job):
        self.ledger.live.remove(job.id)

def sound(state, service):
    return service.ledger.is_sound()
"""
PLAN = """
from typing import NamedTuple
from schedspec import Always, Decision, Machine

class Plan(NamedTuple):
    used: int
    LIMIT = 4

    @property
    def excess(self):
        return self.used - self.LIMIT

    def fits(self):
        return self.excess <= 0

    def grown(self):
        return Plan(min(self.used + 1, 3))

def plan(need: int) -> Plan:
    return Plan(need).grown()

def policy(view, memory=Plan(0)):
    return Decision(view.jobs[:1], memory.grown())

def sound(state):
    return state.memory.fits()

def step(plans, event):
    return (plan(event),)

machine = Machine(
    initial=(), events=[1], step=step,
    properties={"sound": Always(lambda plans: all(each.fits() for each in plans))},
)
"""
OF_A_POOL = """
gpus = 1
invariants.sound = "s.py:sound"
scope = { jobs = 2, needs = [1], durations = [1] }
"""
PLAN_THEOREM = """
from schedproof.proofs import theorem
from s import plan

theorem("sound", about=plan, then=[lambda result: result.fits()])
"""


@pytest.mark.parametrize(
    "files",
    [
        {"p.py": PLAN_THEOREM},
        {"m.toml": 'machine = "s.py:machine"'},
        {"m.toml": 'policy = "s.py:policy"' + OF_A_POOL},
    ],
)
def test_the_members_that_a_predicate_uses_are_part_of_the_statement(project, files):
    edited = partial(after_edit, project, {**files, "s.py": PLAN}, "sound")
    assert edited("<= 0", "<= 9").endswith("changed, in fits")
    assert edited("LIMIT = 4", "LIMIT = 9").endswith("changed, in LIMIT")
    assert not edited("+ 1, 3", "+ 2, 3")


def test_a_method_of_a_service_that_an_invariant_calls_is_part_of_the_statement(project):
    files = {"s.py": SERVICE, "m.toml": 'service = "s.py:Cluster"' + OF_A_POOL}
    edited = partial(after_edit, project, files, "sound")
    assert edited("<= 2", "<= 200")
    assert edited("return len(self.live)", "return 0").endswith("changed, in __len__")
    assert not edited("[:1]", "[-1:]")


def test_a_part_with_no_record_of_members_is_compared_without_them(project):
    def result(members):
        return replace(HOLDS, extent=Extent(parts=(Part(name="it", members=members),)))

    assert not causes(project, result(None), result((("fits", "0"),)))
    assert causes(project, result(()), result((("fits", "0"),))) == "it changed, in fits"


def test_an_older_digest_of_monitors_is_not_called_a_change(project):
    def with_digests(values):
        older = Part(name="the code that raises OverCapacity", values=values)
        return replace(HOLDS, extent=Extent(parts=(older,)))

    project.write("m.py", MACHINE.replace(', also={"bounded-wait": {"ticks": 6}}', ""))
    project.write("m.toml", 'machine = "m.py:pool"')
    with assemble(read_model(project.root / "m.toml")) as assembly:
        now = replace(HOLDS, extent=extent_of(assembly, "capacity"))
    now = replace(now, extent=Extent(parts=now.extent.parts[-1:]))
    assert not causes(project, with_digests(tuple(Reach(Nameless(None)).roots)), now)
    assert "cannot be compared with so old a" in causes(project, with_digests(("0",)), now)


QUOTED = """
from typing import Literal, NamedTuple
from schedproof.proofs import theorem

class Queue(NamedTuple):
    jobs: "list[Job]"

class Job(NamedTuple):
    need: int

def size(queue: Queue) -> int:
    return len(queue.jobs)

theorem("ends", about=size)
"""


def test_a_hint_in_quotes_is_followed(project):
    edited = partial(after_edit, project, {"p.py": QUOTED}, "ends")
    assert "the type hints of its inputs changed" in edited("need: int", "need: Literal[1]")
    assert not edited("len(queue.jobs)", "0")


def test_a_built_in_policy_cannot_stand_in_for_a_command(project):
    with assemble(read_model(project.root / project.model("fcfs"))) as assembly:
        project.write("m.toml", f'command = ["./mine"]\n{project.scope}')
        mine = replace(assembly, model=read_model(project.root / "m.toml"))
        old, new = (replace(HOLDS, extent=extent_of(a, "capacity")) for a in (mine, assembly))
    assert causes(project, old, new) == "it no longer has ./mine as its policy"


def test_a_property_of_ones_own_cannot_stand_in_for_a_built_in_one(project):
    project.write("own.py", "def own(state):\n    return True")
    old, new = (
        with_extent(project, "bookkeeping", top)
        for top in ('expect.bookkeeping = "holds"', 'invariants.bookkeeping = "own.py:own"')
    )
    assert "has taken the place of the built-in one" in causes(project, old, new)


@pytest.mark.parametrize(
    ("files", "name", "before", "after"),
    [
        (
            {"m.toml": OWN_MODEL, "own.py": OWN.replace("in sizes()", "> len(policy(state))")},
            "capacity",
            "fcfs(view)",
            "[]",
        ),
        ({"p.py": SCRIPT.replace("sane(ask.need)", "size(ask, []) < 9")}, "t", "abs(", "9 + abs("),
    ],
)
def test_a_premise_that_calls_the_code_under_test_changes_with_it(
    project, files, name, before, after
):
    assert "changed, in" in after_edit(project, files, name, before, after)
