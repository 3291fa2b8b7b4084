"""Gives each module's private names and parameters the same few short names."""

import ast
import itertools
import re
import string
from collections.abc import Iterator, Mapping

from gossipfit.deploy.shorten.edits import FUNCTIONS, Edit, apply, defined, whole


def rename(sources: Mapping[str, bytes]) -> dict[str, bytes]:
    """The modules, which must be all that use each other's private names, rewritten."""
    trees = {name: ast.parse(source, name) for name, source in sources.items()}
    shared = set().union(*map(_borrowed, trees.values()))
    keywords = set().union(*map(_keywords, trees.values()))
    related = _related_by_inheritance(trees)
    rewritten = {}
    for name, tree in trees.items():
        used = set(re.findall(r"\w+", ast.unparse(tree)))
        private = set() if name in related else {word for word in defined(tree) if _is_private(word)}
        private -= shared | keywords
        short = dict(zip(sorted(private), _fresh("_", used), strict=False))
        lines = sources[name].splitlines(keepends=True)
        edits = [*_private_names(tree, short, lines), *_parameters(tree, keywords, used)]
        rewritten[name] = apply(lines, edits)
    return rewritten


def _is_private(name: str) -> bool:
    return name.startswith("_") and not name.startswith("__") and name != "_"


def _fresh(prefix: str, used: set[str]) -> Iterator[str]:
    for length in itertools.count(1):
        names = (prefix + "".join(letters) for letters in itertools.product(string.ascii_letters, repeat=length))
        yield from (name for name in names if name not in used)


def _borrowed(tree: ast.Module) -> set[str]:
    """The names that a module may take from another, or binds in a way that is not rewritten."""
    found: set[str] = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute):
            if not (isinstance(node.value, ast.Name) and node.value.id == "self"):
                found.add(node.attr)
        elif isinstance(node, ast.alias):
            found |= {node.name, node.asname or ""}
        elif isinstance(node, ast.Global | ast.Nonlocal):
            found |= set(node.names)
        elif isinstance(node, ast.arg):
            found.add(node.arg)
        elif isinstance(node, ast.ExceptHandler):
            found.add(node.name or "")
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            found.add(node.value)  # for getattr
        elif isinstance(node, ast.JoinedStr):
            found |= set(re.findall(r"\w+", ast.unparse(node)))
    return found


def _keywords(tree: ast.Module) -> set[str]:
    """The names under which a module passes arguments, directly or through a dictionary."""
    nodes = list(ast.walk(tree))
    keys = [key for node in nodes if isinstance(node, ast.Dict) for key in node.keys]
    keys += [node.slice for node in nodes if isinstance(node, ast.Subscript)]
    named = {node.arg for node in nodes if isinstance(node, ast.keyword) and node.arg}
    return named | {str(key.value) for key in keys if isinstance(key, ast.Constant)}


def _related_by_inheritance(trees: Mapping[str, ast.Module]) -> set[str]:
    """The modules whose classes share instances with another module's, where short attributes would collide."""
    classes = [
        (name, node) for name, tree in trees.items() for node in ast.walk(tree) if isinstance(node, ast.ClassDef)
    ]
    return {
        module
        for (child_module, child), (base_module, base) in itertools.product(classes, repeat=2)
        if child_module != base_module and base.name in [ast.unparse(b).rpartition(".")[2] for b in child.bases]
        for module in (child_module, base_module)
    }


def _private_names(tree: ast.Module, short: Mapping[str, str], lines: list[bytes]) -> Iterator[Edit]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and node.id in short:
            yield whole(node, short[node.id])
        elif isinstance(node, ast.Attribute) and node.attr in short:
            _, _, line, end, text = whole(node, short[node.attr])
            yield line, end - len(node.attr.encode()), line, end, text
        elif isinstance(node, (*FUNCTIONS, ast.ClassDef)) and node.name in short:
            start = lines[node.lineno - 1].index(node.name.encode(), node.col_offset)
            yield node.lineno, start, node.lineno, start + len(node.name.encode()), short[node.name]


def _parameters(tree: ast.Module, keywords: set[str], used: set[str]) -> Iterator[Edit]:
    """Parameters with no default are taken to be positional, unless some call names them.

    A driver keeps its own, as it gets its options by name from config.json.
    """
    scopes: list[ast.Module | ast.ClassDef] = [tree, *(node for node in tree.body if isinstance(node, ast.ClassDef))]
    for scope in scopes:
        for function in scope.body:
            if not isinstance(function, FUNCTIONS) or getattr(scope, "name", "") == "Driver":
                continue
            required = function.args.args[: len(function.args.args) - len(function.args.defaults)]
            names = [arg.arg for arg in required if arg.arg != "self" and arg.arg not in keywords]
            inner = [node for statement in function.body for node in ast.walk(statement)]
            if any(_bound_by(node) & set(names) for node in inner):
                continue
            short = dict(zip(names, _fresh("P", used), strict=False))
            for node in [*required, *inner]:
                if isinstance(node, ast.Name) and node.id in short:
                    yield whole(node, short[node.id])
                elif isinstance(node, ast.arg) and node.arg in short:
                    end = node.col_offset + len(node.arg.encode())
                    yield node.lineno, node.col_offset, node.lineno, end, short[node.arg]


def _bound_by(node: ast.AST) -> set[str]:
    """The names in a node that holds them as plain text, or at positions that cannot be relied on."""
    if isinstance(node, ast.alias | ast.Global | ast.Nonlocal | ast.JoinedStr):
        return set(re.findall(r"\w+", ast.unparse(node)))
    return {getattr(node, "name", None) or ""}
