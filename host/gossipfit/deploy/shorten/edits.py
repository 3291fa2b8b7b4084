"""Edits to a module's text at the positions of its syntax tree, which leave every line its number."""

import ast
import itertools
from collections import Counter

Edit = tuple[int, int, int, int, str]  # first line and byte, last line and byte, and the text to put there

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


def defined(tree: ast.AST) -> Counter[str]:
    """How often each variable, attribute, function and class is bound."""
    found: Counter[str] = Counter()
    for node in ast.walk(tree):
        if isinstance(node, (*FUNCTIONS, ast.ClassDef)):
            found[node.name] += 1
        elif isinstance(node, ast.Name | ast.Attribute) and not isinstance(node.ctx, ast.Load):
            found[node.id if isinstance(node, ast.Name) else node.attr] += 1
    return found


def whole(node: ast.expr | ast.stmt, text: str) -> Edit:
    """The edit that replaces a node."""
    return node.lineno, node.col_offset, node.end_lineno or 0, node.end_col_offset or 0, text


def apply(lines: list[bytes], edits: list[Edit]) -> bytes:
    """The text after edits that do not overlap."""
    starts = [0, *itertools.accumulate(map(len, lines))]
    source = bytearray(b"".join(lines))
    for first, start, last, end, text in sorted(edits, reverse=True):
        source[starts[first - 1] + start : starts[last - 1] + end] = text.encode() + b"\n" * (last - first)
    return bytes(source)
