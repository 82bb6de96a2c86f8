"""Text as LaTeX that prints that text, in ASCII and with the fonts that every installation has."""

import re
import unicodedata

from schedproof.inputs import on_one_line, printable

_SPECIAL = {
    **{char: f"\\{char}" for char in "#%&_"},
    **{char: rf"\spCode{{\char{ord(char)}}}" for char in '$^~"`'},
    **{char: f"{{{char}}}" for char in "[]*"},
    **{char: rf"\ensuremath{{{char}}}" for char in "<>|"},
    **{char: rf"\ensuremath{{\{char}}}" for char in "{}"},
    **{
        char: rf"\ensuremath{{\{name}}}"
        for char, name in zip(
            "\\≥≤≠→·…", ("backslash", "ge", "le", "ne", "to", "cdot", "ldots"), strict=True
        )
    },
    "\u00d7": r"\ensuremath{{\times}}",
    "ß": r"{\ss}",
    "ø": r"{\o}",
    "\u2013": "{--}",
    "\u2014": "{---}",
    "\u2019": "{'}",
}
_OPERAND = r"\(*\b(?:\d+|[QDG])\b\)*"
_SUM = rf"{_OPERAND}(?: [-+*] {_OPERAND})+"
_MATHEMATICS = re.compile(rf"(\{{-?\d+(?:, -?\d+)*\}}|{_SUM}|(?<![\w-])[QDG](?![\w-]))")
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030c\u0327", "`'^~\"vc", strict=True))


def text(words: str) -> str:
    spelled = "".join(map(_character, on_one_line(words)))
    return re.sub(r"([-',])(?=\1)", r"\1{}", spelled)


def prose(words: str) -> str:
    """As `text`, with sets of numbers and sums in the letters of a bound as mathematics."""
    parts = _MATHEMATICS.split(words)
    return "".join(_formula(part) if n % 2 else _spaced(part) for n, part in enumerate(parts))


def _spaced(words: str) -> str:
    return " " * words.startswith(" ") + text(words.strip()) + " " * words[1:].endswith(" ")


def _formula(source: str) -> str:
    for plain, typeset in (("{", r"\{"), ("}", r"\}"), ("*", r"\cdot"), (", ", r",\allowbreak ")):
        source = source.replace(plain, typeset)
    return f"${source}$"


def code(source: str) -> str:
    """In typewriter type, with every space kept. A long name may break after `/`, `_` or `.`."""
    return rf"\spCode{{{''.join(map(_typed, printable(source)))}}}"


def listing(source: str) -> str:
    lines = [(len(line) - len(line.lstrip(" ")), line.lstrip(" ")) for line in source.split("\n")]
    rows = "".join(f"\\spLine{{{indent}}}{{{code(line)}}}\n" for indent, line in lines if line)
    return f"\\begin{{spListing}}\n{rows}\\end{{spListing}}"


def number(value: int) -> str:
    return f"{value:,}".replace(",", "{,}")


def environment(name: str, *lines: str, arguments: str = "") -> str:
    return "\n".join([rf"\begin{{{name}}}{arguments}", *filter(None, lines), rf"\end{{{name}}}"])


def _character(char: str) -> str:
    if char in _SPECIAL or char.isascii():
        return _SPECIAL.get(char, char)
    return _foreign(char)


def _typed(char: str) -> str:
    if char in "\\{}$&#^_%~\"`'<>|":
        # The font's 13 and 18 are the straight quote and the backtick.
        slot = {"'": 13, "`": 18}.get(char, ord(char))
        return rf"\char{slot}{{}}" + r"\spBreak{}" * (char == "_")
    if char in "/.":
        return char + r"\spBreak{}"
    return {" ": "\\ ", "\n": "\\ "}.get(char, char) if char.isascii() else _foreign(char)


def _foreign(char: str) -> str:
    letter, *marks = list(unicodedata.normalize("NFD", char))
    if letter.isascii() and letter.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"{{\\{_ACCENTS[marks[0]]}{{{letter}}}}}"
    return f"{{[U+{ord(char):04X}]}}"
