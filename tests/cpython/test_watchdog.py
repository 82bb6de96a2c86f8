import contextlib
import sys

import pytest

from schedproof.kernel.cpython.failure import describe
from schedproof.kernel.cpython.stepper import Stepper
from schedproof.kernel.cpython.watchdog import Hang, Watchdog
from specimens import T, pool


def spin():
    while True:
        pass


def spin_and_swallow():
    while True:
        with contextlib.suppress(Exception):
            sum(range(100))


def spin_then_give_up():
    with contextlib.suppress(BaseException):
        spin()


@pytest.mark.parametrize("function", [spin, spin_and_swallow, spin_then_give_up])
def test_a_call_that_spins_raises_and_the_next_one_works(function):
    with Watchdog(seconds=0.05) as watchdog:
        with pytest.raises(Hang, match=r"did not return within 0\.05 s"):
            watchdog.call(function)
        assert watchdog.call(max, 1, 2) == 2


def test_a_hang_names_the_loop():
    with Watchdog(seconds=0.05) as watchdog, pytest.raises(Hang) as caught:
        watchdog.call(spin)
    failure = describe(caught.value)
    assert (failure.file, failure.hung) == (__file__, True)
    assert failure.source in ("while True:", "pass")


def test_a_call_that_eats_memory_is_stopped():
    def hoard():
        kept = []
        while True:
            kept.append(str(len(kept)) * 100)

    with Watchdog(seconds=60, memory_bytes=20 << 20) as watchdog:  # noqa: SIM117
        with pytest.raises(Hang, match="before taking 20 MB"):
            watchdog.call(hoard)


def test_the_limit_is_for_each_call_and_not_for_their_sum():
    with Watchdog(seconds=0.1) as watchdog:
        assert all(watchdog.call(sum, range(20_000)) for _ in range(1500))


def test_printing_is_discarded_and_the_streams_come_back(capsys):
    with Watchdog() as watchdog:
        watchdog.call(print, "noise")
        with pytest.raises(EOFError):
            watchdog.call(input)
    print("signal")
    assert capsys.readouterr().out == "signal\n"


def exits(view):
    sys.exit(0)


def recurses(view):
    return recurses(view)


@pytest.mark.parametrize(("policy", "error"), [(exits, SystemExit), (recurses, RecursionError)])
def test_any_way_out_of_a_policy_is_a_crash_with_its_line(policy, error):
    machine = pool(policy)
    with Stepper(machine) as stepper:
        step = stepper.advance(machine.initial, T)
    assert (step.broken, step.failure.error) == ("no-crash", error)
    assert (step.failure.file, step.failure.line) == (__file__, policy.__code__.co_firstlineno + 1)


def test_ctrl_c_is_not_a_crash():
    def interrupted(view):
        raise KeyboardInterrupt

    machine = pool(interrupted)
    with Stepper(machine) as stepper, pytest.raises(KeyboardInterrupt):
        stepper.advance(machine.initial, T)
