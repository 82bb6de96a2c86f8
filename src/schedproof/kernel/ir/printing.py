"""The IR as text, for people who work on a back end."""

from collections.abc import Iterator

from schedproof.kernel.ir import (
    Atom,
    Block,
    Const,
    GiveUp,
    If,
    Jump,
    Label,
    Let,
    Loop,
    Program,
    Raise,
    Sort,
    Statement,
)


def show(program: Program) -> str:
    labels: dict[Label, int] = {}

    def atoms(*values: Atom) -> str:
        return ", ".join(
            repr(each.value) if isinstance(each, Const) else f"{each.name or 'v'}{each.number}"
            for each in values
        )

    def label(target: Label) -> str:
        return f"L{labels.setdefault(target, len(labels))}"

    def lines(statements: list[Statement], depth: int) -> Iterator[str]:
        def under(heading: str, inner: list[Statement]) -> Iterator[str]:
            if inner:
                yield "  " * depth + heading
                yield from lines(inner, depth + 1)

        for each in statements:
            match each:
                case Let():
                    op = each.op.name.lower() + (f".{each.index}" if each.index else "")
                    yield "  " * depth + f"{atoms(each.target)} = {op}({atoms(*each.args)})"
                case Jump():
                    yield "  " * depth + f"jump {label(each.label)}({atoms(*each.args)})"
                case Raise():
                    yield "  " * depth + f"raise {each.error.__name__}"
                case GiveUp():
                    yield "  " * depth + f"give up: {each.cause}"
                case If():
                    yield from under(f"if {atoms(each.condition)}:", each.then)
                    yield from under(f"if not {atoms(each.condition)}:", each.otherwise)
                case Block():
                    yield from under(
                        f"block {label(each.label)}({atoms(*each.label.params)}):", each.body
                    )
                case Loop():
                    start = (
                        f"{label(each.label)}({atoms(*each.label.params)} = {atoms(*each.initial)})"
                    )
                    limit = f" < {atoms(each.count)}" if each.count else ""
                    yield from under(f"loop {start} {atoms(each.index)}{limit}:", each.body)
                    yield from under("done:", each.done)
                case Sort():
                    heading = (
                        f"{atoms(each.target)} = sort({atoms(each.source, each.left, each.right)}):"
                    )
                    yield from under(heading, [each.compare])

    return "\n".join([f"program({atoms(*program.params)})", *lines([program.body], 1)])
