"""Rewrites the syntax tree of a function to call `_control_frame` and `_control_loop`.

The tree that it is given is shared, and stays as it is. New names start with a dot, so that they
are no name of the user's.
"""

from __future__ import annotations

import ast
import sys
from typing import Any, TypeVar

from paddle.jit._rewrite_flow import (
    Flow,
    always_jumps,
    bound_name,
    may_jump,
    parameters,
    walk_scope,
)

# A free variable of the new function, which holds a `_rewrite.Runtime`.
RUNTIME = ".runtime"
_FRAME = ".frame"

N = TypeVar("N", bound=ast.AST)
_POSITION = ("lineno", "col_offset", "end_lineno", "end_col_offset")
# What these hold is not evaluated as the function's own expressions are.
_UNTOUCHED_FIELDS = frozenset({"annotation", "returns", "pattern", "type_params", "ctx"})


def _name(identifier: str, context: type[ast.expr_context] = ast.Load) -> ast.Name:
    return ast.Name(identifier, context())


def _call(owner: str, method: str, *arguments: Any) -> ast.Call:
    nodes = [a if isinstance(a, ast.expr) else ast.Constant(a) for a in arguments]
    return ast.Call(ast.Attribute(_name(owner), method, ast.Load()), nodes, [])


def _with(manager: ast.expr, body: list[ast.stmt], name: str | None = None) -> ast.With:
    return ast.With([ast.withitem(manager, _name(name, ast.Store) if name else None)], body)


def _if(test: ast.expr, body: list[ast.stmt]) -> ast.If:
    return ast.If(test, body, [])


def _changed(node: N, **fields: Any) -> N:
    result = type(node).__new__(type(node))
    vars(result).update(vars(node), **fields)
    return result


def _placed(node: N, source: Any) -> N:
    """Gives the new parts of `node` the position of `source`, or of its first line."""
    position = {name: getattr(source, name) for name in _POSITION}
    if isinstance(source, ast.stmt) and source.end_lineno != source.lineno:
        position.update(end_lineno=source.lineno, end_col_offset=source.col_offset)
    pending: list[Any] = [node]
    while pending:
        part = pending.pop()
        if not hasattr(part, "lineno"):
            if part._attributes:
                vars(part).update(position)
            pending += ast.iter_child_nodes(part)
    return node


def _ends_in_raise(block: list[ast.stmt]) -> bool:
    return bool(block) and isinstance(block[-1], ast.Raise) and not any(map(may_jump, block))


def lambda_as_function(node: ast.Lambda) -> ast.FunctionDef:
    function = ast.parse("def _(): pass").body[0]
    assert isinstance(function, ast.FunctionDef)
    function.name, function.args = "<lambda>", node.args
    function.body = [_placed(ast.Return(node.body), node.body)]
    return ast.copy_location(function, node)


class CallRewriter:
    """Rewrites the calls of a function, so that each callee can be converted."""

    _binder = "bind_for_library"

    def __init__(self, function: ast.FunctionDef) -> None:
        self._function = function

    def rewrite(self) -> ast.FunctionDef:
        return _changed(self._function, body=self._block(self._function.body))

    def _visit(self, node: Any) -> Any:
        method = getattr(self, f"_visit_{type(node).__name__}", None)
        if method is None:
            return self._visit_fields(node)
        result = method(node)
        if isinstance(result, list):
            return [_placed(statement, node) for statement in result]
        return _placed(result, node) if node._attributes else result

    def _visit_fields(self, node: N) -> N:
        fields = {}
        for field in node._fields:
            value = getattr(node, field, None)
            if field in _UNTOUCHED_FIELDS or not value:
                continue
            if isinstance(value, ast.AST):
                fields[field] = self._visit(value)
            elif isinstance(value, list) and isinstance(value[0], ast.stmt):
                fields[field] = self._block(value)
            elif isinstance(value, list):
                fields[field] = [self._visit(v) if isinstance(v, ast.AST) else v for v in value]
        return _changed(node, **fields) if fields else node

    def _block(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        return [self._visit(statement) for statement in statements]

    def _visit_Call(self, node: ast.Call) -> ast.expr:
        return self._bound_call(
            self._binder, node, [self._visit(argument) for argument in node.args]
        )

    def _bound_call(self, method: str, node: ast.Call, arguments: list[ast.expr]) -> ast.expr:
        """The call itself is made from the user's frame, as `super()` and `locals()` need."""
        bound = _call(RUNTIME, method, self._visit(node.func), *arguments)
        bound.keywords = [self._visit_fields(keyword) for keyword in node.keywords]
        return ast.Call(bound, [], [])


class Rewriter(CallRewriter):
    """Rewrites control flow too. `flows` gains an entry for it, and for each one nested in it."""

    _binder = "bind"

    def __init__(self, function: ast.FunctionDef, flows: list[Flow], outer: set[str]) -> None:
        super().__init__(function)
        self._flows = flows
        self._flow = Flow(function)
        self._checked = outer | self._flow.checked_variables
        self._names = dict.fromkeys(parameters(function))
        self._declarations: list[ast.stmt] = []
        self._loops: list[str] = []
        self._is_conditional = self._needs_frame = self._defers_return = False

    def rewrite(self) -> ast.FunctionDef:
        function = self._function
        docstring = function.body[:1] if ast.get_docstring(function, False) is not None else []
        statements = function.body[len(docstring) :]
        if not statements or not isinstance(statements[-1], ast.Return | ast.Raise):
            # The analysis must see this statement too.
            statements = [*statements, _placed(ast.Return(None), function.body[-1])]
            self._flow.function = _changed(function, body=statements)
        body = self._block(statements)
        if self._defers_return:
            body.append(_placed(ast.Return(_call(_FRAME, "result")), statements[-1]))
        if self._needs_frame:
            no_parameters = ast.arguments([], [], None, [], [], None, [])
            names: list[ast.expr] = [_name(name) for name in self._names]
            variables = ast.Lambda(no_parameters, ast.Tuple(names, ast.Load()))
            frame = _call(RUNTIME, "frame", len(self._flows), variables)
            self._flows.append(self._flow)
            body = [_placed(_with(frame, body, _FRAME), function)]
        return _changed(function, body=[*docstring, *self._declarations, *body])

    def _frame(self, method: str, *arguments: Any) -> ast.Call:
        self._needs_frame = True
        return _call(_FRAME, method, *arguments)

    def _visit_fields(self, node: N) -> N:
        if name := bound_name(node):
            self._names[name] = None
        return super()._visit_fields(node)

    # Statements

    def _block(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        result: list[ast.stmt] = []
        for position, statement in enumerate(statements):
            rest = statements[position + 1 :] if may_jump(statement) else []
            if rest and isinstance(statement, ast.If):
                # What follows a side that always jumps belongs to the other side.
                body, orelse = statement.body, statement.orelse
                if always_jumps(body) or always_jumps(orelse):
                    sides = (body, orelse + rest) if always_jumps(body) else (body + rest, orelse)
                    branch = self._branch(self._test(statement.test), *sides, rest[-1])
                    return result + [_placed(part, statement) for part in branch]
            rewritten = self._visit(statement)
            result += rewritten if isinstance(rewritten, list) else [rewritten]
            if rest:
                return result + self._guarded(rest)
        return result

    def _conditional_block(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        outer, self._is_conditional = self._is_conditional, True
        result = self._block(statements)
        self._is_conditional = outer
        return result

    def _first_side(self, site: int, statements: list[ast.stmt]) -> list[ast.stmt]:
        body = self._conditional_block(statements)
        if _ends_in_raise(statements):
            self._flow.add_raise(site, statements[-1])
            body[-1] = self._checking(site, body[-1])
        return body

    def _checking(self, site: int, raising: ast.stmt) -> ast.stmt:
        again = _if(ast.UnaryOp(ast.Not(), self._frame("raised", site)), [ast.Raise(None, None)])
        return _placed(
            ast.Try([raising], [ast.ExceptHandler(None, None, [again])], [], []), raising
        )

    def _guarded(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        site = self._flow.add_site(statements[-1])
        guard = _if(self._frame("guard", site), self._first_side(site, statements))
        return [
            _placed(part, statements[0]) for part in (guard, ast.Expr(self._frame("join", site)))
        ]

    def _branch(
        self, test: ast.expr, body: list[ast.stmt], orelse: list[ast.stmt], last: ast.stmt
    ) -> list[ast.stmt]:
        if _ends_in_raise(orelse) and not _ends_in_raise(body):
            test, body, orelse = self._frame("negate", test), orelse, body
        site = self._flow.add_site(last)
        result: list[ast.stmt] = [
            _if(self._frame("first", site, test), self._first_side(site, body))
        ]
        if orelse:
            result.append(_if(self._frame("second", site), self._conditional_block(orelse)))
        return [*result, ast.Expr(self._frame("join", site))]

    def _visit_If(self, node: ast.If) -> list[ast.stmt]:
        return self._branch(self._test(node.test), node.body, node.orelse, node)

    def _visit_Assert(self, node: ast.Assert) -> list[ast.stmt]:
        if sys.flags.optimize:
            return [node]
        site = self._flow.add_site(node)
        self._flow.add_raise(site, node)
        fails = self._frame("first", site, self._frame("negate", self._test(node.test)))
        message = node.msg and self._visit(node.msg)
        failure = _placed(ast.Assert(ast.Constant(False), message), node)
        return [_if(fails, [self._checking(site, failure)])]

    def _visit_While(self, node: ast.While) -> list[ast.stmt]:
        return self._loop(node)

    def _visit_For(self, node: ast.For) -> list[ast.stmt]:
        return self._loop(node)

    def _loop(self, node: ast.For | ast.While) -> list[ast.stmt]:
        self._needs_frame = True
        site = self._flow.add_loop(node)
        loop = f".loop{site}"
        start = _call(RUNTIME, "loop", _name(_FRAME), site)
        if isinstance(node, ast.For):
            start.args.append(self._iterable(node.iter))
            proceeds = _call(loop, "advance")
            item = ast.Attribute(_name(loop), "item", ast.Load())
            body: list[ast.stmt] = [ast.Assign([self._visit(node.target)], item)]
        else:
            test = ast.BoolOp(ast.And(), [_call(loop, "resume"), self._test(node.test)])
            proceeds, body = _call(loop, "test", test), []
        self._loops.append(loop)
        body += self._conditional_block(node.body)
        self._loops.pop()
        turn = _with(_name(loop), [_if(ast.UnaryOp(ast.Not(), proceeds), [ast.Continue()]), *body])
        is_active = ast.Attribute(_name(loop), "is_active", ast.Load())
        return [
            ast.Assign([_name(loop, ast.Store)], start),
            ast.While(is_active, [turn], self._guarded(node.orelse) if node.orelse else []),
            ast.Expr(_call(loop, "close")),
        ]

    def _iterable(self, node: ast.expr) -> ast.expr:
        if not isinstance(node, ast.Call):
            return self._visit(node)
        arguments = [self._iterable(argument) for argument in node.args]
        return _placed(self._bound_call("walk", node, arguments), node)

    def _visit_Break(self, node: ast.Break) -> list[ast.stmt]:
        return [_if(_call(self._loops[-1], "leave"), [node])]

    def _visit_Continue(self, node: ast.Continue) -> list[ast.stmt]:
        return [_if(_call(self._loops[-1], "skip"), [node])]

    def _visit_Return(self, node: ast.Return) -> list[ast.stmt]:
        if not self._is_conditional:
            return [self._visit_fields(node)]
        self._defers_return = True
        returns = self._frame("returns", node.value and self._visit(node.value))
        return [_if(returns, [ast.Return(self._frame("result"))])]

    def _visit_With(self, node: ast.With) -> list[ast.stmt]:
        items = [self._visit_fields(item) for item in node.items]
        items.append(_placed(ast.withitem(self._frame("barrier", False), None), node))
        return [_changed(node, items=items, body=self._block(node.body))]

    def _visit_Try(self, node: ast.Try) -> list[ast.stmt]:
        barrier = self._frame("barrier", bool(node.handlers))
        body = [_placed(_with(barrier, self._block(node.body)), node)]
        handlers = [self._visit_fields(handler) for handler in node.handlers]
        for handler in handlers:
            handler.body.insert(0, _placed(ast.Expr(_call(RUNTIME, "on_except")), node))
        is_guarded = node.orelse and any(map(may_jump, node.body))
        orelse = self._guarded(node.orelse) if is_guarded else self._block(node.orelse)
        final = self._block(node.finalbody)
        if final:
            self._flow.jumps_from_finally |= any(map(may_jump, node.finalbody))
            final = [_placed(_with(self._frame("finalizer"), final), node.finalbody[0])]
        return [_changed(node, body=body, handlers=handlers, orelse=orelse, finalbody=final)]

    _visit_TryStar = _visit_Try

    def _visit_AugAssign(self, node: ast.AugAssign) -> list[ast.stmt]:
        target, update = node.target, self._visit_fields(node)
        if not (isinstance(target, ast.Name) and target.id in self._checked):
            return [update]
        return [ast.Assign([target], self._visit(_changed(target, ctx=ast.Load()))), update]

    def _visit_Global(self, node: ast.Global | ast.Nonlocal) -> list[ast.stmt]:
        self._declarations.append(node)  # Sides may change places, and these must come first.
        return [ast.Pass()]

    _visit_Nonlocal = _visit_Global

    def _visit_FunctionDef(self, node: ast.FunctionDef) -> ast.stmt:
        if any(ast.unparse(mark).endswith("not_to_static") for mark in node.decorator_list):
            return self._visit_ClassDef(node)
        self._visit_ClassDef(node)
        body = Rewriter(node, self._flows, self._checked).rewrite().body
        return _changed(self._visit_fields(_changed(node, body=[])), body=body)

    def _visit_ClassDef(self, node: Any) -> ast.stmt:
        """Methods are converted when they are called."""
        self._names[node.name] = None
        return node

    _visit_AsyncFunctionDef = _visit_ClassDef

    def _visit_match_case(self, node: ast.match_case) -> ast.match_case:
        self._names.update(
            (n, None) for part in walk_scope([node.pattern]) if (n := bound_name(part))
        )
        return self._visit_fields(node)

    # Expressions

    def _visit_Constant(self, node: ast.Constant) -> ast.expr:
        return node

    def _visit_Name(self, node: ast.Name) -> ast.expr:
        self._names[node.id] = None
        if node.id in self._checked and isinstance(node.ctx, ast.Load):
            return _call(RUNTIME, "read", node)
        return node

    def _test(self, node: ast.expr) -> ast.expr:
        """An expression of which only the truth matters."""
        if isinstance(node, ast.BoolOp):
            return self._visit_BoolOp(node, is_test=True)
        if isinstance(node, ast.Compare):
            return self._visit_Compare(node, is_test=True)
        return self._visit(node)

    def _visit_BoolOp(self, node: ast.BoolOp, is_test: bool = False) -> ast.expr:
        operands = [(self._test if is_test else self._visit)(value) for value in node.values]
        return self._shortcuts(node, operands, isinstance(node.op, ast.Or), is_test)

    def _shortcuts(
        self, node: ast.expr, operands: list[ast.expr], stops_at: bool, is_test: bool
    ) -> ast.expr:
        result = self._frame("truth", operands[-1]) if is_test else operands[-1]
        for operand in reversed(operands[:-1]):
            site = self._flow.add_site(node)
            shortcut = self._frame("shortcut", site, operand, stops_at, is_test)
            result = self._frame("value", site, ast.BoolOp(ast.Or(), [shortcut, result]))
        return _placed(result, node)

    def _visit_Compare(self, node: ast.Compare, is_test: bool = False) -> ast.expr:
        left = self._visit(node.left)
        links: list[ast.expr] = []
        for op, operand in zip(node.ops, node.comparators, strict=True):
            right = self._visit(operand)
            if operand is not node.comparators[-1]:
                right = self._frame("keep", right)
            if isinstance(op, ast.In | ast.NotIn | ast.Is | ast.IsNot):
                links.append(_call(RUNTIME, "compare", type(op).__name__, left, right))
            else:
                links.append(ast.Compare(left, [op], [right]))
            left = _call(_FRAME, "kept")
        return self._shortcuts(node, links, False, is_test and len(links) > 1)

    def _visit_FormattedValue(self, node: ast.FormattedValue) -> ast.expr:
        result = self._visit_fields(node)
        return _changed(result, value=_placed(_call(RUNTIME, "known", result.value), node))

    def _visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        result = self._visit_fields(node)
        if isinstance(node.op, ast.Mod) and isinstance(getattr(node.left, "value", None), str):
            result.right = _placed(_call(RUNTIME, "known", result.right), node)
        return result

    def _visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        if isinstance(node.op, ast.Not):
            return self._frame("negate", self._test(node.operand))
        return self._visit_fields(node)

    def _visit_IfExp(self, node: ast.IfExp) -> ast.expr:
        site = self._flow.add_site(node)
        pick = self._frame("pick", site, self._test(node.test))
        first = ast.BoolOp(ast.And(), [pick, self._frame("picked", site, self._visit(node.body))])
        return self._frame("value", site, ast.BoolOp(ast.Or(), [first, self._visit(node.orelse)]))

    def _visit_ListComp(self, node: ast.ListComp) -> ast.expr:
        clause = node.generators[0]
        if len(node.generators) > 1 or clause.ifs:
            return self._visit_fields(node)
        self._needs_frame = True
        place = _name(_FRAME), self._flow.add_site(node)
        items = _placed(_call(RUNTIME, "start_list", *place, self._iterable(clause.iter)), node)
        element = _placed(_call(RUNTIME, "add_to_list", *place, self._visit(node.elt)), node)
        clause = _changed(clause, target=self._visit(clause.target), iter=items)
        return _call(RUNTIME, "end_list", *place, _changed(node, elt=element, generators=[clause]))

    def _visit_Yield(self, node: ast.Yield | ast.YieldFrom) -> ast.expr:
        value = self._frame("yielding", node.value and self._visit(node.value))
        return _changed(node, value=_placed(value, node))

    _visit_YieldFrom = _visit_Yield
