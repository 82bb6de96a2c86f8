"""Results read as theorems, lose no part of their scope, and stay inside the margins."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from kueue.objects import queue
from paper.test_command import EXPLORED, GENERATED, edit, paper, typeset
from schedproof.project.suite.assembly import assemble
from schedproof.project.suite.model import read_model
from schedproof.tools.paper import hypotheses, meanings, tex
from schedproof.tools.paper.plan import read_plan
from schedproof.tools.paper.statements import statements_of

ROOT = Path(__file__).parents[2]


def plain(items):
    return [re.sub(r"\\allowbreak |[$\\]", "", each) for each in items]


def test_a_scope_becomes_hypotheses_and_an_unknown_clause_is_quoted():
    scope = (
        "8 GPUs, at most 3 live jobs, needs {1, 8}, durations {2}, priority 0, pinned or not, "
        "decisions at events, and every 2 ticks, a full moon; assuming that no key is NaN"
    )
    assert plain(hypotheses.of_pool(scope)) == [
        "the pool has 8 GPUs, and at most 3 jobs are live at once",
        "each job has need in {1,8}, duration 2 and priority 0, and may be pinned",
        "the policy decides at events, and every 2 ticks",
        "the scope says: a full moon",
        "no key is NaN",
    ]
    assert hypotheses.of_pool(f"beyond {scope}")[0].startswith("the sizes may go beyond 8 GPUs")


def test_every_scope_of_our_models_is_put_into_sentences_with_all_its_numbers():
    models = [read_model(path) for path in sorted(ROOT.glob("models/*/*.toml"))[::3]]
    scopes = []
    for model in (each for each in models if each.pool and not each.allow):
        with assemble(model) as assembly:
            family = assembly.machine.family
            scopes += [assembly.machine.scope, *([family.scope] if family else [])]
    assert len(scopes) > 20
    for scope in scopes:
        said = " ".join(hypotheses.of_pool(scope))
        assert "the scope says" not in said
        assert sorted(re.findall(r"-?\d+", said)) == sorted(re.findall(r"-?\d+", scope))


@pytest.mark.parametrize(
    ("docstring", "words"),
    [
        ("A victim strikes back. It is rare.", "a victim strikes back"),
        ("Raised when GPUs are\n    shared.", "GPUs are shared"),
        ("Overflow.", ""),
        (None, ""),
    ],
)
def test_the_meaning_of_an_exception_is_its_own_docstring(docstring, words):
    assert meanings.occasion_of(type("Own", (ValueError,), {"__doc__": docstring})) == words
    assert meanings.occasion_of(ValueError) == ""


def test_sums_in_a_sentence_are_mathematics():
    said = tex.prose("at most 3 + (Q - 1) * D ticks (of D each), in 2 GPU-ticks")
    assert said == r"at most $3 + (Q - 1) \cdot D$ ticks (of $D$ each), in 2 GPU-ticks"


def test_a_job_that_is_served_is_not_said_to_leave(project):
    scope = 'scope = { jobs = 1, needs = [1], durations = ["endless"] }\n'
    asked = 'engines = ["explore"]\nproperties = ["no-starvation"]\n'
    project.write("models/m.toml", f'policy = "fcfs"\ngpus = 1\n{asked}{scope}')
    assert paper(project).status == 0
    written = "".join(path.read_text() for path in project.root.rglob("*.tex"))
    assert "every job leaves, or is served again and again." in written


def test_reclaim_is_not_stated_as_if_every_workload_left(project):
    project.write("q.yaml", yaml.safe_dump(queue("a", 1)))
    model = 'kueue = ["../q.yaml"]\nproperties = ["reclaim"]\nparams.workloads = 2\n'
    project.write("models/m.toml", model)
    assert paper(project).status == 0
    written = "".join(path.read_text() for path in project.root.rglob("*.tex"))
    assert r"every job that enters $\mathrm{entitled}(s)$ leaves it." in written


def test_a_statement_rests_on_the_queues_that_get_no_chosen_sizes_too(project):
    project.write("models/m.toml", 'kueue = ["../q.yaml"]\nparams.workloads = 2\n')

    def digest_with(last):
        limits = enumerate([*range(1, 14), last])
        queues = [queue(f"q{n}", 1, limits={"borrowingLimit": most}) for n, most in limits]
        project.write("q.yaml", yaml.safe_dump_all(queues))
        return statements_of(read_plan(Path("paper")), 1)[0].digest

    assert digest_with(20) == digest_with(20) != digest_with(0)


@pytest.mark.slow
def test_freedom_from_starvation_is_a_theorem_with_its_bound_and_a_sketch(project, latex):
    asked = 'engines = ["prove"]\nproperties = ["capacity", "no-starvation"]\n'
    scope = "scope = { jobs = 3, needs = [1, 8], durations = [1, 2] }\n"
    project.write("models/m.toml", f'policy = "fcfs"\ngpus = 8\n{asked}{scope}')
    assert paper(project).status == 0
    text = typeset(project, r"\spTheorem{m.no-starvation} \spTheorem{m.capacity}")
    assert "(i) the pool has any number of GPUs, and any number of jobs may be live;" in text
    assert "no job waits more than (Q − 1) · D ticks. Proof sketch." in text  # noqa: RUF001
    assert "the chosen jobs need no more GPUs" in text and "OverCapacity" not in text


MONITOR = '''
from schedspec import Breach, Monitor

class Crowded(Breach):
    """More than two jobs are live."""

def observe(moment, memory):
    if len(moment.state.jobs) > 2:
        raise Crowded("{} is one too many", moment.state.jobs[-1].id)

roomy = Monitor(Crowded, observe)
'''


def test_a_docstring_that_a_statement_quotes_makes_it_stale(project):
    top = EXPLORED.replace('"capacity", "no-starvation"', '"roomy"')
    top += 'monitors.roomy = "policies.py:roomy"\nexpect.roomy = "violated"\n'
    project.own(project.greedy + MONITOR, "models/m.toml", top=top)
    assert paper(project).status == 0
    said = (GENERATED / "counterexamples/m.roomy.tex").read_text()
    assert "Then it can happen that more than two jobs are live." in said
    edit("models/policies.py", "More than two", "Under two")
    assert "(roomy): the docstring of its exception changed" in paper(project, "--check").out


@pytest.mark.parametrize("columns", ["onecolumn", "twocolumn"])
def test_our_traces_fit_the_margins(tmp_path, latex, columns):
    shutil.copytree(ROOT / "paper/generated", tmp_path / "g", ignore=shutil.ignore_patterns("smt"))
    traces = sorted(path.relative_to(tmp_path) for path in tmp_path.glob("g/traces/*.tex"))
    assert traces
    body = "".join(f"\\input{{{path.as_posix()}}}\n\n" for path in traces)
    head = rf"\documentclass[{columns}]{{article}}\input{{g/schedproof}}\raggedbottom"
    (tmp_path / "t.tex").write_text(rf"{head}\begin{{document}}{body}\end{{document}}")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "t.tex"]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout
    assert b"Overfull" not in log


def test_the_table_of_waits_gives_the_scope_that_was_searched(project):
    asked = 'engines = ["explore", "prove"]\nproperties = ["no-starvation"]\n'
    project.model("fcfs", "models/m.toml", top=asked, jobs=2)
    assert paper(project).status == 0
    assert "any number" in (GENERATED / "tables/verdicts.tex").read_text()
    table = (GENERATED / "tables/bounds.tex").read_text()
    assert "at most 2 live jobs" in table and "any number" not in table
    assert "{waits.scope}{8 GPUs, at most 2 live" in (GENERATED / "macros.tex").read_text()


BOUND = """
from functools import partial
from schedspec.policies import fcfs

def patient(view, *, delay=0, spare=0):
    return [job for job in fcfs(view) if job.waited >= delay]

policy = partial(patient, delay=1)
"""


def test_a_policy_is_stated_with_the_values_that_its_partial_binds(project):
    project.own(BOUND, "models/m.toml", top=EXPLORED, jobs=1)
    assert paper(project).status == 0
    said = (GENERATED / "bounded/m.capacity.tex").read_text().replace("\\ ", " ")
    assert "delay = 1" in said and "spare = 0" in said


def test_a_built_in_property_is_stated_with_what_it_does_not_ask(project):
    model = """
    policy = "fcfs"
    conforms-to = "fcfs"
    gpus = 2
    engines = ["explore"]
    properties = ["deadlines", "reclaim", "conforms"]
    tenants = [{ guarantee = 1 }]
    among.priorities = [1]
    [scope]
    jobs = 1
    needs = [1]
    durations = [1]
    events = ["crash"]
    kinds = [{ priorities = [1], deadlines = [1] }, {}]
    """
    project.write("models/m.toml", model)
    paper(project)
    said = "".join(path.read_text() for path in GENERATED.glob("*/m.*.tex"))
    assert "every job of which waits are asked ends by its deadline" in said
    assert "within 0 ticks, apart from the ticks in which the scheduler is down." in said
    assert "Then the policy decides like fcfs." in said


def test_no_crash_does_not_say_that_an_answer_over_capacity_is_accepted():
    assert "unless it is over capacity" in meanings.built_in("no-crash", "", "job", ())
