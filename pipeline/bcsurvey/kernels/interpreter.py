"""Runs a kernel in Python with the arithmetic of its compiled form.

Python's integers never overflow, numpy's overflow at their own width, and both count a negative
index from the end. So each operation of the source is rewritten to do as the machine does.
"""

import ast
import inspect
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

_BITS = 64
_SIGN = 1 << (_BITS - 1)
_OPERATIONS = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.FloorDiv: "floordiv",
    ast.Mod: "mod",
    ast.LShift: "lshift",
    ast.RShift: "rshift",
    ast.USub: "neg",
}  # The others cannot leave the range of their operands.


def interpreted(function: Callable[..., Any]) -> Callable[..., Any]:
    lines, first = inspect.getsourcelines(function)
    (definition,) = ast.parse("\n" * (first - 1) + "".join(lines)).body
    assert isinstance(definition, ast.FunctionDef)
    definition.decorator_list = []
    tree = ast.fix_missing_locations(ast.Module([_AsCompiled().visit(definition)], []))
    names = function.__globals__ | {_operate.__name__: _operate, _look_up.__name__: _look_up}
    exec(compile(tree, function.__code__.co_filename, "exec"), names)
    rewritten: Any = names[function.__name__]
    return lambda *arguments: rewritten(*map(_plain, arguments))


class _AsCompiled(ast.NodeTransformer):
    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.body = [self.visit(statement) for statement in node.body]  # Not the annotations.
        return node

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        return _checked(node, node.op, node.left, node.right)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        self.generic_visit(node)
        return _checked(node, node.op, node.operand)

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST:
        """A field or an element is cut to its width as it is stored, so only names need this."""
        if not isinstance(node.target, ast.Name):
            return self.generic_visit(node)
        value = ast.BinOp(ast.Name(node.target.id, ast.Load()), node.op, node.value)
        return ast.copy_location(ast.Assign([node.target], self.visit(value)), node)

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        self.generic_visit(node)
        is_read = isinstance(node.ctx, ast.Load)
        return _call(_look_up, node.value, node.slice) if is_read else node


def _checked(node: ast.expr, operation: ast.AST, *operands: ast.expr) -> ast.expr:
    name = next((n for kind, n in _OPERATIONS.items() if isinstance(operation, kind)), None)
    return _call(_operate, ast.Constant(name), *operands) if name else node


def _call(function: Callable[..., Any], *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Name(function.__name__, ast.Load()), list(arguments), [])


def _operate(name: str, *operands: Any) -> Any:
    if name in ("floordiv", "mod") and operands[1] == 0:
        return 0
    if name in ("lshift", "rshift") and not 0 <= operands[1] < _BITS:
        raise OverflowError(f"a shift by {operands[1]} has no defined result in a kernel")
    result = getattr(operator, name)(*operands)
    return (result + _SIGN) % (1 << _BITS) - _SIGN if isinstance(result, int) else result


def _look_up(container: Any, index: Any) -> Any:
    if not isinstance(container, np.ndarray):
        return container[index]
    if min(index if isinstance(index, tuple) else [index]) < 0:
        raise IndexError(index)
    return container.item(index)


def _plain(argument: Any) -> Any:
    return argument.item() if isinstance(argument, np.generic) else argument
