import pytest

from prove.scripts import load


@pytest.fixture
def stated(tmp_path):
    """Gives the last theorem of a script."""

    def state(text):
        path = tmp_path / f"script{len(list(tmp_path.iterdir()))}.py"
        path.write_text("from schedproof.proofs import Loop, theorem\n" + text)
        *_, theorem = load(path).values()
        return theorem

    return state
