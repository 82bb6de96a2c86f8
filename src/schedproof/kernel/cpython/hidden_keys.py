"""The `defaultdict`s of a file whose keys it never looks at, so that to add one changes nothing.

Assumes: no other file uses such a variable or attribute.

Sound because: each value that the name gets is new, and has a default that is always the same. The
file only subscripts it or drops a key, and neither tells a missing key from one with the default.
"""

import ast

_PLAIN_FACTORIES = frozenset({"int", "float", "bool", "list", "set", "dict", "deque", "Counter"})


def subscripts_hiding_keys(module: ast.Module) -> set[ast.Subscript]:
    nodes = list(ast.walk(module))
    subscripts = [node for node in nodes if isinstance(node, ast.Subscript)]
    harmless: set[ast.AST] = {each.value for each in subscripts if type(each.ctx) is not ast.Del}
    made = set()
    for node in nodes:
        match node:
            case ast.Assign([target], value) | ast.AnnAssign(target, _, value) if _is_new(value):
                harmless.add(target)
                made.add(_name_of(target))
            case ast.Expr(ast.Call(ast.Attribute(table, "pop"), [_, _])):
                harmless.add(table)
    hidden = made - {_name_of(node) for node in nodes if node not in harmless}
    return {each for each in subscripts if _name_of(each.value) in hidden}


def _name_of(node: ast.AST) -> str:
    """An attribute goes by its own name, whatever the object. So does a parameter or an import."""
    match node:
        case ast.Name(name) | ast.Attribute(_, name) | ast.arg(name) | ast.keyword(str(name)):
            return name
        case ast.alias(name, asname):
            return asname or name
    return ""


def _is_new(value: ast.expr | None) -> bool:
    match value:
        case ast.Call(maker, [factory], []) if _name_of(maker) == "defaultdict":
            is_constant = isinstance(factory, ast.Lambda) and type(factory.body) is ast.Constant
            return is_constant or _name_of(factory) in _PLAIN_FACTORIES
    return False
