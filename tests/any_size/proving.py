"""The prover of claims, with the guesses that a theorem gets."""

from schedproof.guessing.templates.loops import WITH_INFERENCE
from schedproof.kernel.induction import functions


def prove(claim, seconds=60, guesses=WITH_INFERENCE):
    return functions.prove(claim, guesses, seconds)
