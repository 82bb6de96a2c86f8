"""Verify scheduling policies that are written in plain Python. See docs/guide/python.md.

report = schedproof.check(my_policy, gpus=8, scope=Scope(jobs=4, needs=[1, 8], durations=[1, 2]))
report = schedproof.verify("models/")
"""

# Every pytest run and every `--help` imports this file, so it loads nothing, not even `typing`.
TYPE_CHECKING = False

__all__ = ["InvalidArgument", "Report", "Result", "Trace", "Verdict", "check", "verify"]

if TYPE_CHECKING:
    from schedproof.api import InvalidArgument, Report, Result, Trace, Verdict, check, verify
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'schedproof' has no attribute {name!r}")
        import schedproof.api

        return getattr(schedproof.api, name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__} - {"TYPE_CHECKING"})
