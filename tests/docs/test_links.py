"""Everything that the manual points at exists, and so does every page that the source names."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]
SOURCES = [ROOT, ROOT / "src/schedproof", ROOT / "spec"]
EXAMPLES = {
    *("models/gpu-policy.toml", "proofs/gpu_policy_promises.py", "paper/paper.toml"),
    *("paper/generated/catalogue.pdf", "generated/smt/KEY/", "generated/.gitignore"),
    *("generated/manifest.json", "build/", "simulator/traces/philly.csv", "data/csv"),
    *("old/policy.py", "new/policy.py"),
}
"""Paths that are not in this repository: a user's own, and the origins of the public logs."""

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.M | re.S)


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    return [link for link in re.findall(r"\]\(([^)]+)\)", prose(page)) if "://" not in link]


def leads_somewhere(link, page):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.exists() and (not anchor or anchor in anchors(target))


def source_paths(page):
    """Code spans such as `tests/smt` and `kernel/ir/printing.py`, but not `theorems/KEY.tex`."""
    spans = re.findall(r"`(\.?[a-z_]+/[\w./*-]*)`", prose(page))
    return [
        span
        for span in spans
        if not re.search(r"KEY|NAME|^\.schedproof|^\.hyp|^gres/|^sched/", span)
    ]


def is_in_the_repository(path):
    bases = [*SOURCES, ROOT / "src/schedproof/kernel"]
    return any(any(base.glob(path.rstrip("/"))) for base in bases)


@each_page
def test_every_link_and_anchor_exists(page):
    assert [link for link in links(page) if not leads_somewhere(link, page)] == []


@each_page
def test_every_source_path_exists(page):
    missing = {
        path for path in set(source_paths(page)) - EXAMPLES if not is_in_the_repository(path)
    }
    assert missing == set()


def test_the_index_lists_every_page():
    index = DOCS / "README.md"
    listed = {DOCS / link for link in links(index)}
    assert set(DOCS.rglob("*.md")) - listed == {index}


def test_every_page_that_the_source_names_exists():
    named = {
        link
        for folder in ("src", "spec", "benchmarks", "examples", "models", "proofs")
        for path in (ROOT / folder).rglob("*")
        if path.suffix in (".py", ".toml", ".js", ".yaml", ".yml")
        for link in re.findall(r"\bdocs/[\w/-]+\.md(?:#[\w-]+)?", path.read_text("utf-8"))
    }
    assert named
    assert {link for link in named if not leads_somewhere(link, ROOT / "README.md")} == set()


def test_what_is_missing_is_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# A `Title`\n[a](#a-title) [b](#other) [c](gone.md) `tests/gone.py` `tests/docs`\n"
        "```python\n# other\n```\n"
    )
    assert [leads_somewhere(link, page) for link in links(page)] == [True, False, False]
    assert list(map(is_in_the_repository, source_paths(page))) == [False, True]
