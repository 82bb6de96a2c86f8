"""What a paper rests on: the whole suite, or what its `paper.toml` chooses."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from schedproof.inputs import BadInput
from schedproof.project.suite import discovery
from schedproof.project.suite.discovery import Kind, Subject
from schedproof.project.suite.located_toml import Entry, read_toml
from schedproof.project.suite.model import read_model

_GREEK = (
    "alpha|beta|gamma|delta|epsilon|zeta|eta|theta|kappa|lambda|mu|nu|xi|pi|rho|sigma|tau|phi|chi"
    "|psi|omega|Gamma|Delta|Theta|Lambda|Xi|Phi|Psi|Omega"
)


class Demand(NamedTuple):
    """A name under `[only]`. One of the subjects of its own path must have it."""

    entry: Entry
    subjects: frozenset[str]


@dataclass(frozen=True)
class PaperPlan:
    folder: Path
    subjects: tuple[Subject, ...]
    only: Mapping[str, frozenset[str]] = field(default_factory=dict)
    """The properties that are wanted, by the label of each subject that is not wanted whole."""
    claims: bool = False
    """Every result that settles a claim is wanted too."""
    symbols: Mapping[str, str] = field(default_factory=dict)
    """LaTeX, by the Python name that it stands for."""
    notices: tuple[str, ...] = ()
    """What was passed over in the folders that are wanted."""
    demands: tuple[Demand, ...] = ()

    @property
    def generated(self) -> Path:
        return self.folder / "generated"

    def wants(self, subject: str, name: str, claim: str | None) -> bool:
        return name in self.only.get(subject, (name,)) or (self.claims and claim is not None)


def read_plan(folder: Path) -> PaperPlan:
    here, file = Path.cwd(), folder / "paper.toml"
    if not discovery.is_suite(here):
        raise BadInput(
            None,
            "there is no suite here (no models/, proofs/ or counterexamples/). "
            "Run this in the suite's folder, or start one with `schedproof init`.",
        )
    found = discovery.subjects_at(here)
    suite = _statable(found)
    top = read_toml(file) if file.exists() else Entry(file, "", (), {})
    top.allow(("subjects", "only", "claims", "symbols"))
    listed, claims, symbols = top.get("subjects"), top.get("claims"), top.get("symbols")
    with_claims = claims is not None and claims.flag()
    narrowed = top.get("only")
    is_chosen = listed or narrowed or with_claims
    whole = [] if is_chosen else list(suite)
    for entry in listed.items() if listed else ():
        whole += _subjects_of(entry, entry.text(), suite)
    partly = {each: frozenset[str]() for each in suite if with_claims and _may_claim(each)}
    demands: list[Demand] = []
    for entry in narrowed.entries() if narrowed else ():
        names = frozenset(item.text() for item in entry.items())
        chosen = _subjects_of(entry, entry.keys[-1], suite)
        demands += [Demand(item, frozenset(s.label for s in chosen)) for item in entry.items()]
        for each in chosen:
            partly[each] = names.union(partly.get(each, ()))
    paths = [entry.text() for entry in listed.items()] if listed else []
    paths += narrowed.table() if narrowed else ()
    searched = [here] * (with_claims or not is_chosen) + [_path(name) for name in paths]
    known = [*found, *(s for name in paths for s in discovery.subjects_at(_path(name)))]
    notices = (n for path in searched if path.is_dir() for n in discovery.passed_over(path, known))
    subjects = sorted(discovery.without_repeats([*whole, *partly]), key=lambda each: each.label)
    if not subjects:
        raise BadInput(None, "nothing to put in a paper: there are no models or proof scripts")
    return PaperPlan(
        folder,
        tuple(subjects),
        {each.label: names for each, names in partly.items() if each not in whole},
        with_claims,
        {entry.keys[-1]: _symbol(entry) for entry in symbols.entries()} if symbols else {},
        tuple(dict.fromkeys(notices)),
        tuple(demands),
    )


def _path(name: str) -> Path:
    return Path.cwd() / name.replace("\\", "/")


def _statable(subjects: list[Subject]) -> list[Subject]:
    """A saved trace is a regression test, and states nothing of its own."""
    return [subject for subject in subjects if subject.kind is not Kind.TRACE]


def _subjects_of(entry: Entry, name: str, suite: list[Subject]) -> list[Subject]:
    """Each as `verify` finds it, so that the two share the cache."""
    try:
        found = _statable(discovery.subjects_at(_path(name)))
    except (BadInput, ValueError) as error:
        raise entry.error(str(error)) from None
    if not found:
        raise entry.error(f"'{name}' holds no models or proof scripts")
    if any(Path(subject.label).is_absolute() for subject in found):
        raise entry.error(f"'{name}' is outside the suite's folder")
    known = {subject.label: subject for subject in suite}
    return [known.get(each.label, Subject(each.path, each.kind, each.label)) for each in found]


def _may_claim(subject: Subject) -> bool:
    return subject.kind is Kind.PROOF or bool(read_model(subject.path).claims)


def _symbol(entry: Entry) -> str:
    if re.fullmatch("[A-Za-z]", entry.text()):
        return entry.text()
    if re.fullmatch(_GREEK, entry.text()):
        return f"{{\\{entry.value}}}"
    raise entry.mistyped('one letter, or the name of a Greek one such as "tau"')
