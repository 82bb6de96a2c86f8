"""What a premise raises for is left out of a pass, so one that looks mistyped gets a warning."""

from dataclasses import dataclass

from schedproof.guessing import prove
from schedproof.guessing.prove import theorems
from schedproof.kernel.findings import Options
from schedproof.proofs import theorem
from schedspec import Always, Family, Machine


@dataclass(frozen=True)
class Job:
    need: int
    running: bool


def need_of(job: Job) -> int:
    return job.need


def test_a_mistyped_premise_of_a_theorem_is_named():
    def warnings(name, premise):
        scope = {"theorem": theorem, "name": name, "about": need_of, "premise": premise}
        exec("stated = theorem(name, about=about, given=[premise])", scope)
        finding = theorems.check(scope["stated"], Options()).finding
        assert finding.verdict == "proved"
        return finding.warnings

    assert "'ned'" in warnings("typo", lambda job: job.running or job.ned > 0)[0]
    assert not warnings("guard", lambda job: 8 // job.need > 0)


def test_a_mistyped_family_is_named():
    def warnings(starts):
        machine = Machine(
            initial=Job(1, True),
            events=(0,),
            step=lambda job, event: job,
            properties={"runs": Always(lambda job: job.running)},
            family=Family(starts=starts, enabled=lambda job, event: True, scope="any job"),
        )
        (finding,) = prove.check(machine, ["runs"], Options())
        assert finding.verdict == "proved"
        return finding.warnings

    assert "AttributeError" in warnings(lambda job: job.running or job.ned > 0)[0]
    assert not warnings(lambda job: job.running)
