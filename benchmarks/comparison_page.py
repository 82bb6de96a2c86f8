"""The words of docs/findings/comparison.md. Its figures come from compare_policies.py."""

_STARVES = "no-starvation"
GUARANTEES = [
    ("fcfs", "every job ends", "models/fcfs.toml", _STARVES),
    ("first-fit", "every job ends", "models/first-fit.toml", _STARVES),
    (
        "easy",
        "the head starts by the time first reserved",
        "models/gangs/easy-reservation.toml",
        "starts-as-reserved",
    ),
    ("easy", "the same if jobs overrun", "models/gangs/easy-overrun.toml", "starts-as-reserved"),
    (
        "easy",
        "every job ends, even with wrong estimates",
        "models/gangs/easy-wrong-estimates.toml",
        _STARVES,
    ),
    (
        "drain",
        "no wait exceeds max(threshold, 1) - 1 + (Q - 1)·D",
        "proofs/drain_bound.py",
        "gang-drain",
    ),
    ("drain-all-small", "every job ends", "models/gangs/drain-all-small.toml", _STARVES),
    ("drain-evicting", "both classes have a bound", "models/gangs/checkpoint.toml", "bounded-wait"),
    (
        "periodic-windows",
        "every job ends, if each fits in its turn",
        "models/gangs/periodic-windows.toml",
        _STARVES,
    ),
    (
        "node-drain",
        "a job that needs one node gets it",
        "models/topology/node-drain.toml",
        _STARVES,
    ),
    ("strict-priority", "every job ends", "models/strict-priority.toml", _STARVES),
    (
        "aging",
        "no wait exceeds max(period·gap, 1) - 1 + (Q - 1)·D",
        "proofs/aging_bound.py",
        "aging-any-need",
    ),
    ("aging", "every job ends, with `cap`", "models/priorities/aging-capped.toml", _STARVES),
    ("aging", "every job ends, with `skip`", "models/priorities/aging-gang-skip.toml", _STARVES),
    ("overflow", "every low job ends", "models/priorities/overflow-low.toml", _STARVES),
    ("overflow", "every high job ends", "models/priorities/overflow-high.toml", _STARVES),
    ("min-share", "the low tier gets its share", "models/priorities/min-share.toml", "low-share"),
    (
        "min-share",
        "the same without `carry`",
        "models/priorities/min-share-reset.toml",
        "low-share",
    ),
    (
        "fixed-reservation",
        "no GPU idles while a job would fit",
        "models/priorities/reservation-fixed.toml",
        "work-conserving",
    ),
    (
        "dynamic-reservation",
        "no GPU idles while a job would fit",
        "models/priorities/reservation-dynamic.toml",
        "work-conserving",
    ),
    ("edf", "every job ends", "models/deadlines/edf.toml", _STARVES),
    (
        "edf",
        "it meets all deadlines that can be met",
        "models/deadlines/edf-feasible.toml",
        "deadlines",
    ),
    (
        "least-laxity",
        "it meets all deadlines that can be met",
        "models/deadlines/least-laxity.toml",
        "deadlines",
    ),
    (
        "fair-share",
        "tenants get their entitlements",
        "models/tenants/fair-share.toml",
        "fair-share",
    ),
    ("fair-share", "every job ends", "models/tenants/beyond-entitlement.toml", _STARVES),
    ("greedy-srpt", "every job ends", "models/greedy-srpt.toml", _STARVES),
    ("server-filling-srpt", "every job ends", "models/server-filling-srpt.toml", _STARVES),
    ("reference", "every job ends", "models/reference/everything.toml", _STARVES),
]
"""A policy, what one might hope of it, and the subject and property that settle that."""

PAGE = """\
# The policies compared

This page shows what the [built-in policies](../reference/built-in-policies.md) cost, and what they
guarantee. `python benchmarks/compare_policies.py` writes it. Its figures are exact or seeded, and do not
depend on the hardware. Times are ticks, and a job has 2 ticks of work on average.

| columns | method |
|---|---|
| worst wait | the longest wait against an adversary, from a search of every run with jobs of 1 to 3 ticks. ∞ is starvation. A bound can grow, or become ∞, with more live jobs |
| worst idle | in the same search, the most GPUs that a run can keep [idle while a job waits](../guide/tune.md), on average for ever |
| mean wait | under Poisson arrivals with exponential durations and exact estimates. "backlog" means that over {backlog} jobs queued up, and the run was stopped |
| saturated | GPUs at work when {depth} jobs of the same mix are always live |
| flooded | GPUs at work for each class when {depth} jobs of one class are always live, and the other class arrives at random |

Simulations have {jobs:,} jobs, and a flooded one a twentieth as many random arrivals. Each figure is the
mean of {seeds} seeds. They divide a tick into {finer}, and preemption is free. An adversary and random arrivals
ask different questions, and a policy can fail one and do well under the other.

## One-GPU and eight-GPU jobs on 8 GPUs

The adversary has 4 live jobs. At random, one job in ten is large, and the load is 0.5. In the flood of
small jobs, large ones ask for 1 GPU on average, so the last two columns show what serving them costs in
small-job throughput.

| policy | worst wait, small | worst wait, large | worst idle | mean wait, small | mean wait, large | saturated | flooded, small | flooded, large |
|---|--:|--:|--:|--:|--:|--:|--:|--:|
{sizes}

## Two priorities on 2 GPUs

Every job needs one GPU, and has priority 0 or 2. The adversary has 6 live jobs. At random, half are high,
and the load is 0.8. In the flood of high jobs, low ones ask for 0.25 GPUs on average.

| policy | worst wait, low | worst wait, high | worst idle | mean wait, low | mean wait, high | saturated | flooded, low | flooded, high |
|---|--:|--:|--:|--:|--:|--:|--:|--:|
{tiers}

## Guarantees

Each [verdict](../reference/verdicts.md) links to its model or proof, which has the policy's parameters. Q is the
most live jobs, D the longest job, and gap the range of the priorities.

| policy | hope | verdict | assumptions |
|---|---|---|---|
{guarantees}
"""  # noqa: E501 (tables)
