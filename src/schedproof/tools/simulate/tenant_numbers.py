"""Gives the tenants of a log the numbers by which a model's policy and rules know them."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, count

import numpy as np

from schedproof.tools.histories.history import History
from schedspec.features.tenants import Tenant, leaves, name_of
from schedspec.words import listed


def numbered_as(history: History, tenants: Sequence[Tenant]) -> History:
    """By name, or by number if the log has only the model's numbers. Any others are counted."""
    labels, present = history.tenants, np.unique(history.tenant).tolist()
    known = {str(number): number for number in range(len(tenants))}
    if not all(labels[code] in known for code in present):
        known = {}  # The ids 1 and 2 of two users are not the numbers of two tenants.
    known |= {str(tenant.name): number for number, tenant in enumerate(tenants) if tenant.name}
    taken = {known[label] for label in labels if label in known}
    free = chain((each for each in leaves(tenants) if each not in taken), count(len(tenants)))
    numbers = [known[label] if label in known else next(free) for label in labels]
    guessed = [code for code in present if labels[code] not in known]
    said = [
        f"{labels[code][:40]} as "
        + (name_of(tenants, numbers[code]) if numbers[code] < len(tenants) else "none of them")
        for code in guessed
    ]
    what = f"has a tenant that is not named among the model's, which takes {listed(said)}"
    history = history.noting(np.isin(history.tenant, guessed), "tenant-unnamed", what)
    names = [name_of(tenants, number) for number in range(max(*numbers, len(tenants) - 1) + 1)]
    for code in present:
        names[numbers[code]] = labels[code]
    return replace(history, tenant=np.array(numbers, np.int64)[history.tenant], tenants=(*names,))
