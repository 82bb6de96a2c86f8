"""The gallery is complete: each fault has its repair, its trace and its row in the docs."""

from pathlib import Path

from schedproof.project.suite.model import read_model

ROOT = Path(__file__).parents[2]
GALLERY = ROOT / "models/gallery"
FAULTY = sorted(path.stem for path in GALLERY.glob("*.toml") if "repaired" not in path.stem)


def test_each_fault_has_a_repair_in_the_same_scope_a_trace_and_a_row_in_the_docs():
    page = (ROOT / "docs/findings/gallery.md").read_text()
    assert len(FAULTY) == 15
    for name in FAULTY:
        faulty = read_model(GALLERY / f"{name}.toml")
        (repaired,) = map(read_model, faulty.fixed_by)
        (broken,) = faulty.expect
        assert (repaired.pool, repaired.properties) == (faulty.pool, faulty.properties)
        assert not repaired.expect
        assert (ROOT / f"counterexamples/{name}.{broken}.itf.json").is_file()
        assert f"`{name}`" in page
