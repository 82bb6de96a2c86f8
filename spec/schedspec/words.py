"""Counts and lists as English."""

import re
from collections.abc import Iterable


def plural(count: float, one: str, several: str = "") -> str:
    """The form of a word that agrees with `count`. Unless it is given, the plural adds an s."""
    return one if count == 1 else several or f"{one}s"


def counted(count: int, noun: str) -> str:
    """Such as "1 tick" or "1,200 ticks"."""
    return f"{count:,} {plural(count, noun)}"


def listed(words: Iterable[str], most: int = 6, last: str = " and ") -> str:
    """Such as "A, B and C". With more than `most` words, it ends as in "A, B and 7 more"."""
    parts = list(words)
    if len(parts) > most:
        parts, last = [*parts[: most - 1], f"{len(parts) - most + 1:,} more"], " and "
    return last.join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def braced(values: Iterable[object]) -> str:
    return "{" + ", ".join(map(str, values)) + "}"


def in_unit(text: str, unit: str) -> str:
    """`text` with another word for a GPU, such as "block"."""
    if unit == "GPU":
        return text
    article = "an" if unit[:1].lower() in "aeiou" else "a"
    text = re.sub(r"\ba(?= GPU\b)", article, text)
    return re.sub(r"\bGPU(?=s?\b)", lambda _: unit, text)
