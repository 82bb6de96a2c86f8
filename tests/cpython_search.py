"""The search that a machine outside the compiled subset gets, for any machine."""

from functools import partial

from schedproof.kernel.cpython.strict_predicates import strict
from schedproof.kernel.findings import Options
from schedproof.kernel.search import in_cpython
from schedproof.kernel.search.budget import Budget
from schedproof.kernel.search.verdicts import findings_of


def check_in_cpython(machine, names):
    conclude, budget = partial(findings_of, machine, names), Budget(Options())
    return in_cpython(strict(machine), names, budget, "in CPython", conclude, costs=False)
