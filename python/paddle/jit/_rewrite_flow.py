"""Facts about a function's source: where it can jump, and which variables are read later."""

from __future__ import annotations

import ast
import functools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias

# A way to leave a statement: to the next one, by `return`, or by `break` or `continue` of a loop.
Jump: TypeAlias = int
NEXT, RETURN = 0, 1

# The variable that holds what a `return` under a tensor condition gave.
RESULT = "the returned value"

Function: TypeAlias = ast.FunctionDef | ast.Lambda
Names: TypeAlias = frozenset[str]

_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)
_CONSUMERS = frozenset(
    {"sum", "list", "tuple", "dict", "set", "sorted", "min", "max", "any", "all"}
)
_INTROSPECTION = frozenset({"locals", "vars", "eval", "exec", "dir"})


def break_of(site: int) -> Jump:
    return 2 * site + 2


def continue_of(site: int) -> Jump:
    return 2 * site + 3


def walk_scope(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """`ast.walk` that stays out of nested functions and classes."""
    pending = list(nodes)
    while pending:
        node = pending.pop()
        yield node
        if not isinstance(node, _SCOPES):
            pending += ast.iter_child_nodes(node)


def blocks(statement: ast.stmt) -> list[list[ast.stmt]]:
    """The lists of statements directly within one, in the same scope."""
    if isinstance(statement, _SCOPES):
        return []
    owners = [statement, *getattr(statement, "handlers", ()), *getattr(statement, "cases", ())]
    lists = (
        getattr(owner, name, None) for owner in owners for name in ("body", "orelse", "finalbody")
    )
    return [block for block in lists if block]


def may_jump(statement: ast.stmt, in_loop: bool = False) -> bool:
    """Whether it holds a `return`, `break` or `continue` that leaves it."""
    if isinstance(statement, ast.Return | ast.Break | ast.Continue):
        return isinstance(statement, ast.Return) or not in_loop
    is_loop = isinstance(statement, ast.For | ast.While)
    return any(
        may_jump(inner, in_loop or (is_loop and block is statement.body))  # type: ignore[attr-defined]
        for block in blocks(statement)
        for inner in block
    )


def always_jumps(block: list[ast.stmt]) -> bool:
    last = block[-1] if block else None
    if isinstance(last, ast.If):
        return always_jumps(last.body) and always_jumps(last.orelse)
    return isinstance(last, ast.Return | ast.Break | ast.Continue)


def bound_name(node: ast.AST) -> str | None:
    if isinstance(node, ast.Name):
        return None if isinstance(node.ctx, ast.Load) else node.id
    if isinstance(node, ast.alias):
        return (node.asname or node.name).partition(".")[0]
    return getattr(node, "rest" if isinstance(node, ast.MatchMapping) else "name", None)


def parameters(function: Function) -> list[str]:
    spec = function.args
    all_of_them = [*spec.posonlyargs, *spec.args, spec.vararg, *spec.kwonlyargs, spec.kwarg]
    return [parameter.arg for parameter in all_of_them if parameter]


def _bound(nodes: Iterable[ast.AST]) -> set[str]:
    return {name for node in walk_scope(nodes) if (name := bound_name(node))}


def _read(*nodes: ast.AST | None) -> Names:
    parts = [part for node in filter(None, nodes) for part in ast.walk(node)]
    used = [p for p in parts if isinstance(p, ast.Name) and not isinstance(p.ctx, ast.Store)]
    updated = [part.target for part in parts if isinstance(part, ast.AugAssign)]
    return frozenset(part.id for part in (*used, *updated) if isinstance(part, ast.Name))


def _assigned(target: ast.AST | None) -> Names:
    if isinstance(target, ast.Tuple | ast.List):
        return frozenset().union(*map(_assigned, target.elts))
    if isinstance(target, ast.Starred):
        return _assigned(target.value)
    return frozenset([target.id] if isinstance(target, ast.Name) else [])


class Flow:
    """The rewriter numbers its sites here. Most of the rest waits for a captured condition."""

    def __init__(self, function: ast.FunctionDef) -> None:
        self.function = function
        # For a statement, the last one that it covers. For a loop, the loop.
        self._sites: list[ast.AST] = []
        self._loops: set[int] = set()
        self._raises: dict[int, ast.stmt] = {}
        self.jumps_from_finally = False

    def add_site(self, node: ast.AST) -> int:
        self._sites.append(node)
        return len(self._sites) - 1

    def add_loop(self, loop: ast.For | ast.While) -> int:
        site = self.add_site(loop)
        self._loops.add(site)
        return site

    def add_raise(self, site: int, statement: ast.stmt) -> None:
        self._raises[site] = statement

    def describe_raise(self, site: int) -> str:
        statement = self._raises[site]
        return f"line {statement.lineno} of {self.function.name}: {ast.unparse(statement)}"

    @functools.cached_property
    def _declared(self) -> set[str]:
        nodes = walk_scope(self.function.body)
        return {
            n for node in nodes if isinstance(node, ast.Global | ast.Nonlocal) for n in node.names
        }

    @functools.cached_property
    def checked_variables(self) -> set[str]:
        """The locals that a branch or loop may be the first to assign."""
        if not any(map(blocks, self.function.body)):
            return set()
        certain, uncertain = set(parameters(self.function)), set()
        for statement in self.function.body:
            if blocks(statement):
                uncertain |= _bound([statement]) - certain
            elif isinstance(statement, ast.Delete):
                certain -= _bound([statement])
            elif isinstance(statement, ast.Assign):
                certain.update(*map(_assigned, statement.targets))
        return uncertain - self._declared

    @functools.cached_property
    def own_variables(self) -> set[str]:
        return _bound(self.function.body) - self._declared - set(parameters(self.function))

    @functools.cached_property
    def _plain_variables(self) -> set[str]:
        """Those that only this function's own statements read."""
        if _read(self.function) & _INTROSPECTION:
            return {RESULT}
        nodes = list(walk_scope(self.function.body))
        calls = (node for node in nodes if isinstance(node, ast.Call) and node.args)
        consumed = {id(c.args[0]) for c in calls if getattr(c.func, "id", None) in _CONSUMERS}
        deferred = [
            node
            for node in nodes
            if isinstance(node, _SCOPES)
            or (isinstance(node, ast.GeneratorExp) and id(node) not in consumed)
        ]
        shared = set().union(*map(_free_names, deferred))
        return {RESULT, *parameters(self.function), *self.own_variables} - shared

    @functools.cached_property
    def _liveness(self) -> _Liveness:
        liveness = _Liveness()
        liveness.block(self.function.body, frozenset())
        return liveness

    def reads(self, site: int, outcomes: Iterable[Jump]) -> Callable[[str], bool]:
        """Whether a variable may be read after leaving a site in one of these ways. The next
        statement after a turn of a loop is its head."""
        liveness, live = self._liveness, set()
        for jump in outcomes:
            if jump == RETURN:
                live |= {RESULT} | liveness.finalized
            elif jump == NEXT:
                table = liveness.at_head if site in self._loops else liveness.after
                live |= table[self._sites[site]]
            else:
                loop = (jump - 2) // 2
                table = liveness.after if jump == break_of(loop) else liveness.at_head
                live |= table[self._sites[loop]] | liveness.finalized
        return lambda name: name in live or name not in self._plain_variables


def _free_names(scope: Any) -> Names:
    if isinstance(scope, ast.Lambda | ast.FunctionDef):
        own = Flow(scope).own_variables if isinstance(scope, ast.FunctionDef) else set()
        declared = [
            n for node in ast.walk(scope) if isinstance(node, ast.Nonlocal) for n in node.names
        ]
        return _read(scope) - own - set(parameters(scope)) | frozenset(declared)
    return _read(scope)


class _Liveness:
    """The variables whose values may still be read, at each point. It errs towards more."""

    def __init__(self) -> None:
        self.after: dict[ast.AST, Names] = {}
        self.at_head: dict[ast.AST, Names] = {}
        self.finalized: Names = frozenset()  # read by some `finally`
        self._targets: tuple[Names, Names] = frozenset(), frozenset()  # of break and continue
        self._handled: Names = frozenset()  # live wherever an exception would lead

    def block(self, statements: list[ast.stmt], live: Names) -> Names:
        for statement in reversed(statements):
            self.after[statement] = live = live | self._handled
            live = self._before(statement, live)
        return live | self._handled

    def _before(self, node: Any, after: Names) -> Names:
        match node:
            case ast.Assign():
                return after.difference(*map(_assigned, node.targets)) | _read(node)
            case ast.AnnAssign() if node.value:
                return after - _assigned(node.target) | _read(node.target, node.value)
            case ast.Return() | ast.Raise():
                return _read(node)
            case ast.Break():
                return self._targets[0]
            case ast.Continue():
                return self._targets[1]
            case ast.If():
                return (
                    _read(node.test) | self.block(node.body, after) | self.block(node.orelse, after)
                )
            case ast.For() | ast.While():
                return self._loop(node, after)
            case ast.With():
                outer, self._handled = self._handled, after  # It may suppress an exception.
                live, self._handled = self.block(node.body, after), outer
                return live | _read(*node.items)
            case ast.Match():
                tests = [part for case in node.cases for part in (case.pattern, case.guard)]
                bodies = [self.block(case.body, after) for case in node.cases]
                return after.union(_read(node.subject, *tests), *bodies)
        return self._try(node, after) if hasattr(node, "handlers") else after | _read(node)

    def _loop(self, node: Any, after: Names) -> Names:
        is_for = isinstance(node, ast.For)
        is_endless = not is_for and isinstance(node.test, ast.Constant) and node.test.value
        head = self.block(node.orelse, frozenset() if is_endless else after)
        head |= _read(node.target if is_for else node.test)
        outer = self._targets
        for _ in range(2):  # The first pass finds what a turn reads, and the second records it.
            self._targets = after, head
            head |= self.block(node.body, head) - _assigned(node.target if is_for else None)
        self._targets = outer
        self.at_head[node] = head
        return head | _read(node.iter) if is_for else head

    def _try(self, node: Any, after: Names) -> Names:
        outer, final = self._handled, _read(*node.finalbody)
        self.finalized |= final
        # A `finally` block may go on to wherever a jump that it holds up was going.
        self.block(node.finalbody, after.union(*self._targets))
        self._handled |= final
        after |= final
        rest = self.block(node.orelse, after)
        for handler in node.handlers:
            self._handled |= self.block(handler.body, after) | _read(handler.type)
        live = self.block(node.body, rest)
        self._handled = outer
        return live
