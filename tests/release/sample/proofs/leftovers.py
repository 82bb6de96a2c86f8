"""Who gets the leftovers. The fairness bounds would allow any tenant to."""

from _shares import ONE_EACH, floor, positive_weights, some_gpus, total_is_positive

from schedproof.proofs import Loop, main, theorem
from schedspec.allocation import _one_each, all_to_heaviest, by_weight


def heaviest_first(gpus: int, weights: list[int], result: list[int]) -> bool:
    """A tenant gets a leftover only if every heavier one does."""
    tenants = range(len(weights))
    extra = [result[i] > floor(gpus, weights, i) for i in tenants]
    return all(extra[k] or weights[k] <= weights[i] for i in tenants if extra[i] for k in tenants)


# Invariants of the loop that hands out one each.


def heaviest_first_so_far(gpus: int, weights: list[int], shares: list[int]) -> bool:
    return heaviest_first(gpus, weights, shares)


def nobody_is_passed_while_any_are_left(
    gpus: int, weights: list[int], shares: list[int], leftovers: int, visited: list[int]
) -> bool:
    return leftovers <= 0 or all(shares[i] > floor(gpus, weights, i) for i in visited)


theorem(
    "by-weight-favours-the-heaviest",
    about=by_weight,
    given=[some_gpus, positive_weights],
    then=[heaviest_first],
    lemmas=[total_is_positive],
    loops=[
        Loop(
            _one_each,
            invariants=[*ONE_EACH, nobody_is_passed_while_any_are_left, heaviest_first_so_far],
        )
    ],
)

theorem(
    "all-to-heaviest-favours-the-heaviest",
    about=all_to_heaviest,
    given=[some_gpus, positive_weights],
    then=[heaviest_first],
    lemmas=[total_is_positive],
)

if __name__ == "__main__":
    main()
