"""Weighted fair allocation as it was published: three claims that are false.

Tenant i gets floor(G * w[i] / W) of G GPUs, where W is the sum of the weights, and the leftovers
go out "by weight". The published bound is |g[i]/G - w[i]/W| < 1/G. Multiplied by G * W, that is
|g[i] * W - G * w[i]| < W, which needs no fractions.
"""

from _shares import at_most_one_gpu_off, less_than_one_gpu_off, positive_weights, some_gpus

from schedproof.proofs import main, theorem
from schedspec.allocation import all_to_heaviest, by_weight, largest_remainder

theorem(
    "wfq-strict-by-weight",
    about=by_weight,
    given=[some_gpus, positive_weights],
    then=[less_than_one_gpu_off],
    expect="violated",
    claim="wfq-strict-by-weight",
)

theorem(
    "wfq-all-to-heaviest",
    about=all_to_heaviest,
    given=[some_gpus, positive_weights],
    then=[at_most_one_gpu_off],
    expect="violated",
    claim="wfq-all-to-heaviest",
)


def with_one_more_gpu(gpus: int, weights: list[int]) -> tuple[list[int], list[int]]:
    return largest_remainder(gpus, weights), largest_remainder(gpus + 1, weights)


def nobody_loses(result: tuple[list[int], list[int]]) -> bool:
    """One more GPU costs no tenant a GPU."""
    before, after = result
    return all(before[i] <= after[i] for i in range(len(before)))


theorem(
    "wfq-monotone",
    about=with_one_more_gpu,
    given=[some_gpus, positive_weights],
    then=[nobody_loses],
    expect="violated",
    claim="wfq-monotone",
)

if __name__ == "__main__":
    main()
