"""What each result will say, and the source that it rests on. No engine runs here."""

import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeVar

from schedproof.inputs import BadInput, nearest
from schedproof.kernel.cpython.failure import MachineFault
from schedproof.kernel.cpython.reach.syntax import digest
from schedproof.kernel.cpython.reach.walk import Reach
from schedproof.kernel.theorems.statement import Theorem
from schedproof.project.runner.executor import executor
from schedproof.project.runner.scripts import theorems_in
from schedproof.project.runner.workers import Link
from schedproof.project.suite.assembly import Assembly, assemble
from schedproof.project.suite.commands import files_named, standard_in
from schedproof.project.suite.discovery import Kind, Subject
from schedproof.project.suite.located_toml import read_toml
from schedproof.project.suite.model import Model, read_model
from schedproof.tools.paper import tex
from schedproof.tools.paper.clauses import Clauses, verbatim
from schedproof.tools.paper.plan import PaperPlan
from schedproof.tools.paper.sentences import Sentence, of_property, of_theorem, raisers_of

T = TypeVar("T")
_LOADING_SECONDS = 120


@dataclass(frozen=True, kw_only=True)
class Statement:
    subject: str
    property: str
    claim: str | None
    digest: str
    definitions: frozenset[tuple[str, str]]
    unfollowed: frozenset[str]
    """What it reaches that the digest does not cover."""
    sentence: Sentence
    values: Mapping[str, str] = field(default_factory=dict)
    """LaTeX for the numbers that the model sets."""
    is_theorem: bool = False
    has_pool: bool = False
    """It is about the reference scheduler, and not a machine of the user's."""
    source: str = ""
    """The function that a theorem is about, or those that raise what a property forbids."""


def statements_of(plan: PaperPlan, workers: int | None) -> list[Statement]:
    """Users' code is loaded in workers, as it is for `verify`."""
    with executor(None, workers, prepare=_read_schedspec) as pool:
        work = partial(_statements, symbols=plan.symbols)
        groups = pool.map(work, plan.subjects, label=lambda subject: subject.label)
    stated = [each for group in groups for each in group]
    for entry, subjects in plan.demands:
        offered = dict.fromkeys(each.property for each in stated if each.subject in subjects)
        if (name := entry.text()) not in offered:
            problem = f"no subject under [only] has '{name}' in {entry.keys[-1]}"
            raise entry.error(f"{problem}. {nearest(name, offered)}")
    found = [each for each in stated if plan.wants(each.subject, each.property, each.claim)]
    if not found:
        raise BadInput(None, "nothing to put in a paper: the subjects state nothing that is wanted")
    return found


def _read_schedspec() -> None:
    """Once, and not again in each worker."""
    Reach(*(module for name, module in sys.modules.copy().items() if name.startswith("schedspec")))


def _statements(subject: Subject, link: Link, symbols: Mapping[str, str]) -> list[Statement]:
    link.stage("loading", _LOADING_SECONDS)
    try:
        if subject.kind is Kind.PROOF:
            with theorems_in(subject.path, {}) as stated:
                return [_of_theorem(subject, theorem, symbols) for theorem in stated.values()]
        with assemble(read_model(subject.path)) as assembly:
            return list(_of_model(subject, assembly, symbols))
    except MachineFault as fault:
        raise BadInput(subject.path, str(fault)) from None
    except RecursionError:
        raise BadInput(subject.path, "its source or its constants are nested too deeply") from None


def _of_theorem(subject: Subject, theorem: Theorem, symbols: Mapping[str, str]) -> Statement:
    reach = Reach(_placeless(theorem))
    return Statement(
        subject=subject.label,
        property=theorem.name,
        claim=theorem.claim,
        digest=reach.digest,
        definitions=frozenset(reach.definitions),
        unfollowed=frozenset(reach.unfollowed),
        sentence=_unambiguous(partial(of_theorem, theorem), symbols),
        is_theorem=True,
        source=verbatim(theorem.about),
    )


def _placeless(theorem: Theorem) -> Theorem:
    return replace(theorem, file="", line=0, uses=tuple(map(_placeless, theorem.uses)))


def _of_model(
    subject: Subject, assembly: Assembly, symbols: Mapping[str, str]
) -> Iterator[Statement]:
    model = assembly.model
    reach, settings = Reach(assembly.machine), read_toml(model.path).value
    files = {(subject.label, digest(settings)), *_programs(subject, model)}
    if (cohort := assembly.cohort) and cohort.searched.queues != cohort.layout.queues:
        # The search of every size has the queues that this machine lacks.
        files.add((f"{subject.label}:queues", digest(repr(cohort.layout.nodes))))
    for name in assembly.properties:
        raisers = raisers_of(assembly.machine.properties[name], reach.functions)
        yield Statement(
            subject=subject.label,
            property=name,
            claim=model.claims.get(name),
            digest=digest(reach.digest, sorted(files)),
            definitions=frozenset(reach.definitions | files),
            unfollowed=frozenset(reach.unfollowed),
            sentence=_unambiguous(partial(of_property, assembly, name, raisers), symbols),
            has_pool=model.pool is not None,
            source="\n\\medskip\n".join(map(verbatim, raisers)),
            values=dict(_values("", {k: v for k, v in settings.items() if k != "worst_wait"})),
        )


def _unambiguous(build: Callable[[Clauses], T], symbols: Mapping[str, str]) -> T:
    """A symbol that would stand for two names in this statement is not used in it."""
    while True:
        clauses = Clauses(symbols)
        built, clashes = build(clauses), clauses.clashes()
        if clashes.isdisjoint(symbols):
            return built
        symbols = {name: symbol for name, symbol in symbols.items() if name not in clashes}


def _programs(subject: Subject, model: Model) -> Iterator[tuple[str, str]]:
    """The files that a command names, from the model's folder."""
    others = [standard_in(model.conforms_to)[0]] if model.conforms_to else []
    for reference in (model.reference, *others):
        for word, data in files_named(reference).items():
            yield f"{subject.label}:{word}", digest(data.hex())


def _values(prefix: str, table: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _values(f"{prefix}{key}.", value)
        elif type(value) is int:
            yield prefix + key, tex.number(value)
        elif isinstance(value, list) and value and all(type(item) is int for item in value):
            yield prefix + key, ", ".join(map(str, value))
