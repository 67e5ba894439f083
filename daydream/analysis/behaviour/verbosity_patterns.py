"""The patterns in Python code that count towards verbosity."""

import ast
from collections import defaultdict
from collections.abc import Iterator

Function = ast.FunctionDef | ast.AsyncFunctionDef
LADDER_DEPTH = 3


def own_nodes(function: Function) -> Iterator[ast.AST]:
    """Everything in a function's body that is not in a nested function."""
    pending: list[ast.AST] = list(function.body)
    while pending:
        node = pending.pop()
        if not isinstance(node, Function):
            yield node
            pending += ast.iter_child_nodes(node)


def wordy_lines(tree: ast.Module) -> set[int]:
    """The numbers of the lines that some pattern flags."""
    whole: list[ast.stmt | ast.expr] = list(_ladder_ends(tree))
    lines: set[int] = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.ListComp | ast.SetComp | ast.GeneratorExp) and _is_identity(node):
            whole.append(node)
        elif isinstance(node, ast.For | ast.AsyncFor | ast.While):
            whole += _needless_checks(node)
        elif isinstance(node, Function):
            lines.update(_single_uses(node))
            whole += [node] if _passes_through(node) else []
    return lines.union(*(range(node.lineno, (node.end_lineno or node.lineno) + 1) for node in whole))


def _is_identity(node: ast.ListComp | ast.SetComp | ast.GeneratorExp) -> bool:
    match node.elt, node.generators:
        case ast.Name(id=output), [ast.comprehension(target=ast.Name(id=target), ifs=[])]:
            return output == target
    return False


def _length_of(node: ast.expr) -> str | None:
    match node:
        case ast.Call(func=ast.Name(id="len"), args=[ast.Name(id=name)]):
            return name
    return None


def _looped_over(loop: ast.For | ast.AsyncFor | ast.While) -> str | None:
    match loop.test if isinstance(loop, ast.While) else loop.iter:
        case ast.Name(id=name):
            return name
        case ast.Compare(left=left, ops=[ast.Gt()], comparators=[ast.Constant(value=0)]):
            return _length_of(left)
        case test:
            return _length_of(test) if isinstance(loop, ast.While) else None


def _tested_for_empty(test: ast.expr) -> str | None:
    match test:
        case ast.UnaryOp(op=ast.Not(), operand=ast.Name(id=name)):
            return name
        case ast.Compare(left=left, ops=[ast.Eq()], comparators=[ast.Constant(value=0)]):
            return _length_of(left)
    return None


def _may_change(node: ast.AST) -> str | None:
    match node:
        case ast.Name(id=name, ctx=ast.Store()) | ast.Call(func=ast.Attribute(value=ast.Name(id=name))):
            return name
    return None


def _needless_checks(loop: ast.For | ast.AsyncFor | ast.While) -> Iterator[ast.If]:
    if name := _looped_over(loop):
        for statement in loop.body:
            if isinstance(statement, ast.If) and _tested_for_empty(statement.test) == name:
                yield statement
            if name in map(_may_change, ast.walk(statement)):
                return


def _single_uses(function: Function) -> Iterator[int]:
    seen: defaultdict[str | None, list[int]] = defaultdict(list)
    assigned = []
    for node in own_nodes(function):
        match node:
            case ast.Name(id=name) | ast.keyword(arg=str(name)) | ast.arg(arg=name):
                seen[name].append(node.lineno)
            case ast.Attribute(attr=name):
                seen[name].append(node.end_lineno or node.lineno)
            case (
                ast.Assign(targets=[ast.Name(id=name), *_])
                | ast.AnnAssign(target=ast.Name(id=name), value=ast.expr())
            ):
                assigned.append((name, node.lineno))
    for name, line in assigned:
        if not name.startswith("_") and sum(later > line for later in seen[name]) == 1:
            yield line


def _passes_through(function: Function) -> bool:
    signature = function.args
    if (
        signature.defaults
        or signature.vararg
        or signature.kwonlyargs
        or signature.posonlyargs
        or signature.kwarg
    ):
        return False
    match function.body[ast.get_docstring(function) is not None :]:
        case [ast.Return(value=ast.Call(func=ast.Name(), args=arguments, keywords=[]))]:
            passed = [argument.id if isinstance(argument, ast.Name) else None for argument in arguments]
            return passed == [parameter.arg for parameter in signature.args]
    return False


def _elif_of(node: ast.If) -> ast.If | None:
    """The tree shows an ``elif`` as an ``if`` under ``else``; only its column tells them apart."""
    match node.orelse:
        case [ast.If() as clause] if clause.col_offset == node.col_offset:
            return clause
    return None


def _ladder_ends(tree: ast.Module) -> Iterator[ast.If]:
    depths: dict[ast.If, int] = {}
    clauses = set()
    for node in ast.walk(tree):  # breadth first, so an if comes before those inside it
        if not isinstance(node, ast.If):
            continue
        clause = _elif_of(node)
        clauses.add(clause)
        if node not in clauses:
            inner = [
                it for it in (*node.body, *(clause.body if clause else node.orelse)) if isinstance(it, ast.If)
            ]
            depths.update(dict.fromkeys(inner, depths.get(node, 1) + 1))
            if not inner and depths.get(node, 1) >= LADDER_DEPTH:
                yield node
