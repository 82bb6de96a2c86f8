"""A formula says what its predicate says, or the source is shown in its place."""

import ast
import random
import re

import pytest

from schedproof.kernel.python.source import define
from schedproof.tools.paper.clauses import Clauses


def rendered(body, *, top="", symbols=None):
    clauses = Clauses(symbols or {})
    names = define(f"{top}\ndef p(a, b, c, xs):\n    {body}\n", "predicate", {})
    return " ; ".join([clauses.predicate(names["p"]), *clauses.definitions()])


def plain(latex):
    return " ".join(re.sub(r"\\math(?:it|rm)\{(.*?)\}|\\allowbreak", r"\1", latex).split())


@pytest.mark.parametrize(
    ("body", "formula"),
    [
        ("return a * b // c <= 3", r"$\lfloor a \cdot b / c\rfloor \le 3$"),
        ("return a * (b // c) != 0", r"$a \cdot \lfloor b / c\rfloor \ne 0$"),
        ("return a * b % c == 0", r"$(a \cdot b) \bmod c = 0$"),
        ("return a + (b < c) >= 1", r"$a + [b < c] \ge 1$"),
        ("return all(k < a for k in (0, 8))", r"$\forall k \in \langle 0, 8\rangle : k < a$"),
        ("return a in (1, 2)", r"$a \in \{1, 2\}$"),
        (
            "return all(x > 0 for x in xs if x != a)",
            r"$\forall x \in xs : x \ne a \Rightarrow x > 0$",
        ),
        ("return any(x > 0 for x in xs if x != a)", r"$\exists x \in xs : x \ne a \spAnd x > 0$"),
        ("return not all(xs[i] for i in range(a))", r"$\neg (\forall i \in [0, a) : {xs}_{i})$"),
        ("return sum(x + 1 for x in xs) + a < b", r"$(\sum_{x \in xs} (x + 1)) + a < b$"),
        ("t = sum(xs)\n    return a < t", r"$a < t$, with $t \spIs \sum xs$"),
    ],
)
def test_notation(body, formula):
    assert plain(rendered(body)) == formula


@pytest.mark.parametrize(
    "body",
    [
        "return (a or 1) + b > 2",
        "return a / b < 1",
        "return not a % 2",
        "return [0] * 2 + [a] == xs",
        "t = a + 1\n    return all(t > b for a in xs)",
        "return a & b == 0",
        "return xs[1:] == []",
        "return xs.count(a) == 0",
        "return max(xs, default=0) < a",
        "a = a + 1\n    return a > 0",
        "t = 1\n    t = 2\n    return a > t",
        "g = (x for x in xs)\n    return sum(g) == sum(g)",
        "g = (x for x in xs)\n    return all(y in g for y in xs)",
        "if a:\n        return False\n    return b > 0",
    ],
)
def test_what_has_no_faithful_notation_is_shown_as_source(body):
    latex = rendered(body)
    lines = re.findall(r"\\spLine\{(\d+)\}\{\\spCode\{(.*)\}\}", latex)
    source = "\n".join(" " * int(indent) + line for indent, line in lines)
    source = re.sub(r"\\char(\d+)\{\}", lambda m: chr(int(m[1])), source.replace(r"\spBreak{}", ""))
    expected = f"def p(a, b, c, xs):\n    {body}"
    assert ast.dump(ast.parse(source.replace("\\ ", " "))) == ast.dump(ast.parse(expected))


def test_constants_have_their_values_and_helpers_are_defined():
    top = "LIMIT = 7\ndef cap(n, extra=2):\n    return n + extra + LIMIT"
    assert plain(rendered("return a <= cap(b)", top=top)) == (
        r"$a \le cap(b, 2)$ ; $cap(n, extra) \spIs n + extra + 7$"
    )
    assert r"LIMIT\ =\ 7" in rendered("return a / b < LIMIT", top=top)


def test_a_tuple_is_no_list_and_a_hint_is_not_trusted():
    latex = rendered("return xs != T and a in T", top="T = (1, 2)")
    assert plain(latex) == r"$xs \ne (1, 2) \spAnd a \in \{1, 2\}$"
    latex = rendered("return lies(a) + 0 == 5", top="def lies(x) -> bool:\n    return x and 5")
    assert plain(latex).startswith(r"$lies(a) + 0 = 5$ ; $lies$ is \begin{spListing}")


def test_a_users_function_is_not_taken_for_the_built_in_of_its_name():
    latex = rendered("return abs(a) > 0", top="def abs(n):\n    return n - 1")
    assert plain(latex) == r"$abs(a) > 0$ ; $abs(n) \spIs n - 1$"


def expression(chance, depth, truth):
    def number():
        return f"({expression(chance, depth - 1, chance.random() < 0.1)})"

    def fact():
        return f"({expression(chance, depth - 1, True)})"

    if truth:
        if depth <= 0 or chance.random() < 0.4:
            return f"{number()} {chance.choice(['<', '<=', '==', '!=', '>', '>='])} {number()}"
        return chance.choice([f"not {fact()}", f"{fact()} and {fact()}", f"{fact()} or {fact()}"])
    if depth <= 0:
        return chance.choice("abc23")
    if chance.random() < 0.15:
        return f"-{number()}"
    return f"{number()} {chance.choice(['+', '-', '*', '//', '%'])} {number()}"


READING = {
    " = ": " == ",
    r"\lfloor": "(",
    r"\rfloor": ")",
    "/": "//",
    r"\cdot": "*",
    r"\bmod": "%",
    r"\neg": "not ",
    r"\le": "<=",
    r"\ge": ">=",
    r"\ne": "!=",
    r"\spAnd": "and",
    r"\spOr": "or",
    "[": "(",
    "]": ")",
}


def test_members_of_two_enums_are_told_apart():
    top = "from enum import Enum\nA = Enum('A', 'ON')\nB = Enum('B', 'ON')"
    formula = rendered("return a == A.ON != B.ON", top=top)
    assert formula == r"$a = \mathsf{A.ON} \ne \mathsf{B.ON}$"


def test_random_formulas_read_back_as_the_same_tree():
    chance = random.Random(0)
    for _ in range(300):
        source = expression(chance, 3, True)
        reading = rendered(f"return {source}").strip("$")
        for latex, python in READING.items():
            reading = reading.replace(latex, python)
        assert ast.dump(ast.parse(reading.strip())) == ast.dump(ast.parse(source)), source
