"""The colours, light and dark, and the files that go into every page."""

import re
from importlib.resources import files

JOB_COLOURS = 6
_COLOURS = {
    "paper": ("#ffffff", "#0f141a"),
    "panel": ("#f5f7f9", "#171e27"),
    "rule": ("#d5dbe1", "#333d49"),
    "ink": ("#1b232c", "#e6edf3"),
    "muted": ("#56616d", "#9fabb8"),
    "link": ("#0b5cc4", "#79b8ff"),
    "idle": ("#edf0f3", "#1c2530"),
    "loop": ("#6639ba", "#c3a6ff"),
    "loop-wash": ("#f4effd", "#211b35"),
    "bad": ("#b91c28", "#ff8f88"),
    "bad-wash": ("#ffe6e4", "#43191c"),
    "good": ("#146c32", "#6fdd8b"),
    "good-wash": ("#dcf6e2", "#12301d"),
    "warn": ("#7a5200", "#ecc457"),
    "warn-wash": ("#fff3c9", "#362b0d"),
    "job0": ("#a9d0f5", "#24568a"),
    "job1": ("#a6e0c3", "#1d6247"),
    "job2": ("#f7d98b", "#6f5512"),
    "job3": ("#cfc2f2", "#54429a"),
    "job4": ("#9fdfe6", "#15606b"),
    "job5": ("#d3dfa0", "#4f5f1c"),
}


def asset(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def page_style() -> str:
    light, dark = (
        "".join(f"--{name}:{pair[side]};" for name, pair in _COLOURS.items()) for side in (0, 1)
    )
    return (
        f":root{{color-scheme:light dark;{light}}}\n"
        f"@media screen and (prefers-color-scheme:dark){{:root{{{dark}}}}}\n"
        + asset("page.css")
        + asset("chart.css")
    )


def picture_style() -> str:
    """With the colours written out, since few SVG viewers but browsers know variables."""
    rules = asset("chart.css")

    def coloured(side: int) -> str:
        return re.sub(r"var\(--([\w-]+)\)", lambda name: _COLOURS[name[1]][side], rules)

    return f"\n{coloured(0)}@media (prefers-color-scheme: dark) {{\n{coloured(1)}}}\n"
