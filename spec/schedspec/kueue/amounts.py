"""Requests and quotas in Kubernetes' own notation. As in Kueue, cpu is counted in thousandths."""

from schedspec.kueue.quota import request
from schedspec.kueue.records import Workload
from schedspec.kueue.tree import UNLIMITED, Layout

_SUFFIXES = {"Ti": 1 << 40, "Gi": 1 << 30, "G": 10**9, "Mi": 1 << 20, "M": 10**6}


def quantity(resource: str, amount: int) -> str:
    if amount >= UNLIMITED:
        return "unlimited"
    if resource == "cpu":
        return f"{amount}m" if amount % 1000 else str(amount // 1000)
    whole = (f"{amount // size}{name}" for name, size in _SUFFIXES.items() if amount % size == 0)
    return next(whole, str(amount)) if amount >= 1 << 20 else str(amount)


def amount_in_words(resource: str, amount: int) -> str:
    unit = "GPU" if (amount, resource) == (1, "GPUs") else resource
    return f"{quantity(resource, amount)} {unit}"


def requests_of(layout: Layout, workload: Workload) -> dict[str, int]:
    asks = (request(layout.tree, workload, number) for number in range(len(layout.resources)))
    return {name: amount for name, amount in zip(layout.resources, asks, strict=True) if amount}
