"""Finds the syntax tree of a code object, and compiles another tree to stand in for it."""

from __future__ import annotations
import __future__

import ast
import functools
import linecache
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from types import CodeType
from typing import Any

from paddle.jit._rewrite_flow import Function, blocks, bound_name

_FUTURE_FLAGS = __future__.annotations.compiler_flag
_EXPRESSION_SCOPES = {
    ast.Lambda: "<lambda>",
    ast.GeneratorExp: "<genexpr>",
    ast.ListComp: "<listcomp>",
    ast.SetComp: "<setcomp>",
    ast.DictComp: "<dictcomp>",
}
_OUTERMOST = "<conversion>"


@functools.lru_cache(maxsize=64)
def _parse(text: str) -> tuple[ast.Module, list[str]]:
    """The tree of a file, and the names that it imports."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # They were given at import.
        module = ast.parse(text)
    imported, pending = [], list(module.body)
    for statement in pending:
        if isinstance(statement, ast.Import | ast.ImportFrom):
            imported += [name for alias in statement.names if (name := bound_name(alias))]
        pending += [inner for block in blocks(statement) for inner in block]
    return module, imported


def _first_line(node: Any) -> int:
    return min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))


def _scope_name(node: Any) -> str | None:
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return node.name
    return _EXPRESSION_SCOPES.get(type(node))


def _candidates(
    node: ast.AST, code: CodeType, scopes: list[ast.AST]
) -> Iterator[tuple[Function, list[ast.AST]]]:
    """The definitions with the name and first line of `code`, each with the scopes around it."""
    body = getattr(node, "body", None)
    for child in ast.iter_child_nodes(node):
        if (end := getattr(child, "end_lineno", None)) is not None and not (
            code.co_firstlineno <= end and _first_line(child) <= code.co_firstlineno
        ):
            continue
        # Decorators and defaults belong to the scope outside.
        is_inside = body is None or child is body or isinstance(child, ast.stmt)
        around = [*scopes, node] if _scope_name(node) and is_inside else scopes
        is_named = (
            isinstance(child, ast.FunctionDef | ast.Lambda) and _scope_name(child) == code.co_name
        )
        if is_named and _first_line(child) == code.co_firstlineno:
            yield child, around  # type: ignore[misc]
        yield from _candidates(child, code, around)


def _stub(kind: str, name: str, body: list[ast.stmt]) -> Any:
    definition: Any = ast.parse(f"{kind} _(): pass").body[0]
    definition.name, definition.body = name, body
    return definition


def _declarations(names: Sequence[str]) -> list[ast.stmt]:
    targets: list[ast.expr] = [ast.Name(name, ast.Store()) for name in names]
    return [ast.fix_missing_locations(ast.Assign(targets, ast.Constant(None)))] if names else []


@dataclass
class Source:
    code: CodeType
    definition: Function
    scopes: list[ast.AST]
    # The compiler calls the attributes of an imported name in another way.
    imported: list[str]

    def compile(self, definition: Function, free_names: Sequence[str] = ()) -> CodeType:
        """Compiles `definition` within empty copies of the scopes of the original, so that it has
        the same qualified name, mangled names and free variables, and also `free_names`."""
        node: Any
        if isinstance(definition, ast.Lambda):
            node = ast.copy_location(ast.Expr(definition), definition)
        else:
            node = definition
        free = [name for name in self.code.co_freevars if name != "__class__"]
        for scope in reversed(self.scopes):
            if isinstance(scope, ast.ClassDef):
                node = _stub("class", scope.name, [node])
            else:
                node, free = (
                    _stub("def", _scope_name(scope) or "", [*_declarations(free), node]),
                    [],
                )
        body = [*_declarations([*free_names, *free]), node]
        if hasattr(node, "name"):
            body.insert(0, ast.fix_missing_locations(ast.Global([node.name])))
        aliases = [ast.alias(name) for name in self.imported if name != "*"]
        imports = [ast.fix_missing_locations(ast.Import(aliases))] if aliases else []
        module = ast.Module([*imports, _stub("def", _OUTERMOST, body)], [])
        flags = self.code.co_flags & _FUTURE_FLAGS
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            code = compile(module, self.code.co_filename, "exec", flags, dont_inherit=True)
        path = [_OUTERMOST, *map(_scope_name, self.scopes), self.code.co_name]
        while path:  # Defaults and decorators come first, and type parameters add a scope.
            code = [const for const in code.co_consts if isinstance(const, CodeType)][-1]
            if code.co_name == path[0]:
                del path[0]
        return code

    def is_current(self) -> bool:
        """Whether the code was compiled from this source."""
        compiled = self.compile(self.definition)
        if "@pytest_ar" in self.code.co_names:  # pytest compiled it, with more to each assert.
            return set(compiled.co_names) <= set(self.code.co_names)
        return compiled.replace(co_flags=self.code.co_flags) == self.code


def find_source(code: CodeType, namespace: dict[str, Any]) -> Source | None:
    """None if there is no source, or it has changed since `code` was compiled."""
    linecache.checkcache(code.co_filename)
    try:
        module, imported = _parse("".join(linecache.getlines(code.co_filename, namespace)))
        for definition, scopes in _candidates(module, code, []):
            # A notebook compiles each statement of a cell apart from its imports.
            for names in (imported, []):
                if (source := Source(code, definition, scopes, names)).is_current():
                    return source
    except (SyntaxError, ValueError):
        pass
    return None
