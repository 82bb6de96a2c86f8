"""Sets a bound that is proved for any size against the exact waits within a model's scope."""

from schedproof.kernel.findings import Finding, InternalFault
from schedproof.project.runner.results import ticks
from schedproof.project.suite.assembly import Assembly


def value_of(bound: str, *, jobs: int, duration: int, gpus: int) -> int:
    names = {"Q": jobs, "D": duration, "G": gpus, "min": min, "max": max}
    return int(eval(bound, {"__builtins__": {}}, names))


def in_scope(assembly: Assembly, finding: Finding) -> str:
    """In words, how near the worst wait comes to the bound. Empty if one of them is not known."""
    pool = assembly.model.pool
    if finding.wait_bound is None or not finding.worst_wait or pool is None:
        return ""
    longest = max(request.duration for request in pool.requests)
    bound = value_of(finding.wait_bound, jobs=pool.jobs, duration=longest, gpus=pool.gpus)
    waits = [bound + 1 if wait is None else wait for wait in finding.worst_wait.values()]
    if max(waits) > bound:
        raise InternalFault(
            f"prove bounds the waits by {finding.wait_bound}, which is {bound} within the scope, "
            "but explore finds a longer one"
        )
    said = f"where the bound is {ticks(bound)}"
    if max(waits) < bound or bound == 0:
        return said
    witness = "a replayed run" if finding.is_worst_wait_replayed else "the search"
    return f"where {witness} reaches the bound"
