"""What the theorems about weighted allocation share: G GPUs, and weights w that sum to W."""


def floor(gpus: int, weights: list[int], tenant: int) -> int:
    return gpus * weights[tenant] // sum(weights)


def is_inexact(gpus: int, weights: list[int], tenant: int) -> bool:
    return gpus * weights[tenant] % sum(weights) != 0


# Premises.


def some_gpus(gpus: int) -> bool:
    return gpus >= 1


def positive_weights(weights: list[int]) -> bool:
    return len(weights) >= 1 and all(weight >= 1 for weight in weights)


# Conclusions. The bound |g[i]/G - w[i]/W| < 1/G is multiplied by G * W.


def less_than_one_gpu_off(gpus: int, weights: list[int], result: list[int]) -> bool:
    """Every share is less than one GPU away from its quota."""
    total = sum(weights)
    return all(abs(result[i] * total - gpus * weights[i]) < total for i in range(len(weights)))


def at_most_one_gpu_off(gpus: int, weights: list[int], result: list[int]) -> bool:
    """Every share is at most one GPU away from its quota."""
    total = sum(weights)
    return all(abs(result[i] * total - gpus * weights[i]) <= total for i in range(len(weights)))


# Lemma.


def total_is_positive(weights: list[int]) -> bool:
    return sum(weights) >= 1


# Invariants of the loops that hand out the leftovers. `ahead` lists the tenants still to come.


def one_share_each(weights: list[int], shares: list[int]) -> bool:
    return len(shares) == len(weights)


def rest_have_their_floor(
    gpus: int, weights: list[int], shares: list[int], ahead: list[int]
) -> bool:
    return all(shares[tenant] == floor(gpus, weights, tenant) for tenant in ahead)


ONE_EACH = [one_share_each, rest_have_their_floor]
