import pytest

from schedproof.kernel.ir.types import INT
from schedproof.kernel.native import jit
from schedproof.kernel.native.function import NativeFunction, emitted
from schedproof.kernel.python import lower


def tripled(number):
    jit.machine_code.cache_clear()
    function = NativeFunction(emitted(lower(lambda value: 3 * value, [INT])), cache=True)
    function.optimise()
    return function.run(function.new_frame(), number)


@pytest.fixture
def cached_file(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert tripled(2) == [6]
    (file,) = (tmp_path / "schedproof" / "code").iterdir()
    return file


def test_cached_code_is_not_compiled_again(cached_file, monkeypatch):
    monkeypatch.setattr(jit, "_compile", None)
    assert tripled(5) == [15]


@pytest.mark.parametrize("damage", [lambda text: text[:-40], lambda text: "", str.swapcase, repr])
def test_a_damaged_cache_costs_only_time(cached_file, damage):
    cached_file.write_text(damage(cached_file.read_text()))
    assert tripled(5) == [15]


def test_a_cache_that_cannot_be_written_is_passed_over(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "file"))
    assert tripled(5) == [15]
