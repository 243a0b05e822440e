"""Follows Python source as if it ran. Nothing is run, and a subclass says what libraries do.

Both sides of a branch are taken, a loop's body is followed once, and a call of the user's own
function is followed each time with its arguments.
"""

import ast
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from msgspec.structs import replace

from sparksleuth.cancellation import check_cancelled
from sparksleuth.profile.code.sites import Program
from sparksleuth.profile.code.spark_calls import words_of
from sparksleuth.profile.code.values import (
    MAX_CALLEES,
    NOTHING,
    UNKNOWN_TEXT,
    Function,
    Scope,
    Step,
    Value,
    bound_to,
    either,
    element_of,
    formatted,
    item_of,
    joined,
    mixed,
)

MAX_EXPRESSIONS = 600_000
_MAX_CALL_DEPTH = 12
_MAX_SPREAD = 200
_PASSES_TEXT = ("str", "strip", "rstrip", "dedent", "as_posix", "resolve", "fspath", "abspath")
_FILLS = ("append", "extend", "add", "update", "insert", "setdefault", "put")


class Interpreter(ABC):
    def __init__(self, modules: Mapping[str, list[ast.stmt]]) -> None:
        self._modules = modules
        self._files_by_stem: dict[str, list[str]] = {}
        for file in modules:
            self._files_by_stem.setdefault(_module_path(file).rpartition("/")[2], []).append(file)
        self._program = Program("", set())
        self._scopes: dict[str, Scope] = {}
        self._mains: list[tuple[list[ast.stmt], Scope, Program]] = []
        self._defined: dict[ast.AST, Function] = {}
        self._followed: set[ast.AST] = set()
        self._stack: list[tuple[ast.AST, Scope]] = []
        self._loops: frozenset[int] = frozenset()
        self._is_conditional = False
        self._expressions = 0
        self.too_deep: set[str] = set()
        """Files with code that is nested too deeply to follow."""

    @property
    def is_exhausted(self) -> bool:
        return self._expressions > MAX_EXPRESSIONS

    @abstractmethod
    def _taken_by_decorator(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> Value | None:
        """What a library makes of the function, if it then runs elsewhere."""

    @abstractmethod
    def _steps_in(self, text: str, node: ast.expr, scope: Scope) -> frozenset[Step]:
        """Of a string that is written out."""

    @abstractmethod
    def _library_attribute(self, node: ast.Attribute, owner: Value, scope: Scope) -> Value:
        """One that the user's code does not define."""

    @abstractmethod
    def _outside_call(
        self,
        node: ast.Call,
        name: str,
        owner: Value,
        callee: Value,
        arguments: list[Value],
        scope: Scope,
    ) -> Value:
        """Of anything but the user's own functions and classes."""

    def _run(self, files: Collection[str]) -> None:
        """As scripts, and then each of their functions that nothing has called."""
        for file in files:
            self._load(file)
            while self._mains:
                body, scope, program = self._mains.pop()
                with self._running(program):
                    self._block(body, scope)
        # Callers tend to come after what they call.
        for node, function in reversed(list(self._defined.items())):
            if node not in self._followed and function.scope.file in files:
                name = getattr(node, "name", "")
                with self._running(Program(function.scope.file, {name}, is_reached=False)):
                    owner = function.owner and self._construct(function.owner, [], {})
                    self._follow(function._replace(owner=owner), [], {})

    @contextmanager
    def _running(self, program: Program) -> Iterator[None]:
        check_cancelled()
        before = self._program, self._loops, self._is_conditional
        self._program, self._loops, self._is_conditional = program, frozenset(), False
        try:
            yield
        except RecursionError:
            self.too_deep.add(program.file)
        finally:
            self._program, self._loops, self._is_conditional = before

    @contextmanager
    def _maybe(self, *, repeats: bool = False) -> Iterator[None]:
        before = self._loops, self._is_conditional
        if repeats:
            self._loops |= {self._expressions}
        else:
            self._is_conditional = True
        yield
        self._loops, self._is_conditional = before

    def _load(self, file: str) -> Scope:
        if file not in self._scopes:
            scope = self._scopes[file] = Scope(file)
            with self._running(Program(file, {file.rpartition("/")[2]})):
                self._block(self._modules[file], scope)
        return self._scopes[file]

    def _module(self, dotted: str, importer: str) -> Value | None:
        path = f"/{dotted.replace('.', '/')}"
        files = self._files_by_stem.get(path.rpartition("/")[2], ())
        # The folder can be the package itself, or lie above the root of the imports.
        paths = {file: f"/{_module_path(file)}" for file in files if file != importer}
        found = [file for file, own in paths.items() if own.endswith(path) or path.endswith(own)]
        folder = importer.rpartition("/")[0]
        nearest = min(found, key=lambda file: file.rpartition("/")[0] != folder, default=None)
        is_library = dotted.partition(".")[0] == "pyspark"
        return Value(fields=self._load(nearest).names) if nearest and not is_library else None

    # Statements

    def _block(self, body: Iterable[ast.stmt], scope: Scope) -> None:
        for statement in body:
            if self.is_exhausted:
                return
            self._statement(statement, scope)

    def _statement(self, node: ast.stmt, scope: Scope) -> None:
        match node:
            case ast.Assign(targets, value):
                result = self._value(value, scope)
                for target in targets:
                    self._bind(target, result, scope)
            case ast.AnnAssign(target, _, value):
                self._bind(target, self._value(value, scope), scope)
            case ast.AugAssign(target, _, value):
                parts = [self._value(target, scope), self._value(value, scope)]
                self._bind(target, joined(parts), scope)
            case ast.Return(value):
                scope.returned.append(self._value(value, scope))
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                self._define(node, scope)
            case ast.ClassDef():
                self._define_class(node, scope)
            case ast.Import() | ast.ImportFrom():
                self._import(node, scope)
            case _:
                self._control_flow(node, scope)

    def _control_flow(self, node: ast.stmt, scope: Scope) -> None:
        match node:
            case ast.If(ast.Compare(ast.Name("__name__")), body):
                self._mains.append((body, scope, self._program))
            case ast.If(test, body, orelse):
                self._value(test, scope)
                self._branches((body, orelse), scope)
            case ast.Match(subject, cases):
                self._value(subject, scope)
                self._branches([case.body for case in cases], scope)
            case ast.For() | ast.AsyncFor():
                self._loop(node, scope)
            case ast.While(test, body):
                with self._maybe(repeats=True):
                    self._value(test, scope)
                    self._block(body, scope)
            case ast.With() | ast.AsyncWith():
                for item in node.items:
                    self._bind(item.optional_vars, self._value(item.context_expr, scope), scope)
                self._block(node.body, scope)
            case ast.Try() | ast.TryStar():
                self._block(node.body, scope)
                self._branches([node.orelse, *(each.body for each in node.handlers)], scope)
                self._block(node.finalbody, scope)
            case _:
                self._children(node, scope)

    def _loop(self, node: ast.For | ast.AsyncFor, scope: Scope) -> None:
        looped = self._value(node.iter, scope)
        # A short list that is written out gives each round its own names.
        is_listed = looped.items and len(looped.items) <= MAX_CALLEES and len(self._loops) < 2
        with self._maybe(repeats=True):
            for element in (is_listed and looped.items) or [element_of(looped)]:
                self._bind(node.target, element, scope)
                self._block(node.body, scope)
        self._block(node.orelse, scope)

    def _branches(self, bodies: Sequence[list[ast.stmt]], scope: Scope) -> None:
        before = dict(scope.names)
        outcomes = []
        for body in bodies:
            with self._maybe():
                self._block(body, scope)
            outcomes.append(dict(scope.names))
            scope.names.update(before)
        for name in {
            name for each in outcomes for name in each if each[name] is not before.get(name)
        }:
            scope.names[name] = either(each[name] for each in outcomes if name in each)

    def _bind(self, target: ast.expr | None, value: Value, scope: Scope) -> None:
        match target:
            case ast.Name(name):
                scope.names[name] = value
            case ast.Tuple(parts) | ast.List(parts):
                fits = value.items and len(value.items) == len(parts)
                values = (fits and value.items) or [element_of(value)] * len(parts)
                for part, each in zip(parts, values, strict=True):
                    self._bind(part, each, scope)
            case ast.Attribute(owner, name):
                if (fields := self._value(owner, scope).fields) is not None:
                    fields[name] = value
            case ast.Subscript(owner, key):
                held, name = self._value(owner, scope), self._value(key, scope).text
                known = held.fields or {}
                if UNKNOWN_TEXT in name and name in known:
                    value = either([known[name], value])
                self._bind(
                    owner, replace(mixed([held, value]), fields={**known, name: value}), scope
                )

    def _define(self, node: ast.FunctionDef | ast.AsyncFunctionDef, scope: Scope) -> None:
        function = self._defined[node] = Function(node, scope)
        if taken := self._taken_by_decorator(node):
            self._followed.add(node)
            scope.names[node.name] = taken
            return
        value = Value(functions=(function,))
        for decorator in reversed(node.decorator_list):
            name = decorator.func if isinstance(decorator, ast.Call) else decorator
            if self._value(name, scope).functions:  # A library's is taken to change nothing.
                wrappers = self._value(decorator, scope).functions
                wrapped = either([self._follow(each, [value], {}) for each in wrappers])
                value = wrapped if wrapped.functions else value
        scope.names[node.name] = value

    def _define_class(self, node: ast.ClassDef, scope: Scope) -> None:
        bases = tuple(self._value(base, scope) for base in node.bases)
        body = Scope(scope.file, scope)
        self._block(node.body, body)
        inherited = {k: v for base in reversed(bases) for k, v in (base.fields or {}).items()}
        made = scope.names[node.name] = Value(fields=inherited | body.names, is_class=True)
        # Its methods see the module's names and `super`, but not the class's names.
        body.names = {"super": Value(fields=inherited)}
        for each in node.body:
            if each in self._defined:
                self._defined[each] = self._defined[each]._replace(owner=made)

    def _import(self, node: ast.Import | ast.ImportFrom, scope: Scope) -> None:
        if isinstance(node, ast.Import):
            for alias in node.names:
                if module := self._module(alias.name, scope.file):
                    first, *inner = [alias.asname] if alias.asname else alias.name.split(".")
                    for part in reversed(inner):
                        module = Value(fields={part: module})
                    scope.names[first] = either(filter(None, (scope.names.get(first), module)))
            return
        package = node.module and self._module(node.module, scope.file)
        fields = (package.fields if package else None) or {}
        for alias in node.names:
            dotted = ".".join(filter(None, (node.module, alias.name)))
            if alias.name == "*":
                scope.names.update(fields)
            elif found := fields.get(alias.name) or self._module(dotted, scope.file):
                scope.names[alias.asname or alias.name] = found

    # Expressions

    def _children(self, node: ast.AST, scope: Scope) -> list[Value]:
        inner = (each for each in ast.iter_child_nodes(node) if isinstance(each, ast.expr))
        return [self._value(each, scope) for each in inner]

    def _value(self, node: ast.expr | None, scope: Scope) -> Value:
        self._expressions += 1
        match node:
            case None:
                return NOTHING
            case ast.Name(name):
                return scope.find(name) or NOTHING
            case ast.Constant(str(text)):
                return Value(words_of(text), self._steps_in(text, node, scope), text=text)
            case ast.Constant(int(number) | float(number)) if abs(number) < 1e18:
                return Value(words_of(str(number)))
            case ast.Call():
                return self._call(node, scope)
            case ast.Attribute(owner):
                return self._attribute(node, self._value(owner, scope), scope)
            case ast.Subscript(owner, key):
                return item_of(self._value(owner, scope), self._value(key, scope))
        return self._built(node, scope)

    def _built(self, node: ast.expr, scope: Scope) -> Value:
        """Strings and containers."""
        match node:
            case ast.JoinedStr():
                return joined(self._children(node, scope))
            case ast.FormattedValue(inner) | ast.Await(inner) | ast.Starred(inner):
                return self._value(inner, scope)
            case ast.BinOp(left, operator, right):
                sides = [self._value(left, scope), self._value(right, scope)]
                if isinstance(operator, ast.Mod):
                    return formatted(sides[0], sides[1:])
                if isinstance(operator, ast.Add | ast.Div):
                    return joined(sides, "/" if isinstance(operator, ast.Div) else "")
                return mixed(sides)
            case ast.Tuple() | ast.List() | ast.Set():
                items = self._children(node, scope)
                return replace(mixed(items), items=tuple(items))
            case ast.Dict(keys, values):
                names = [self._value(key, scope) for key in keys]
                items = [self._value(value, scope) for value in values]
                fields = {name.text: item for name, item in zip(names, items, strict=True)}
                return replace(mixed([*names, *items]), fields=fields)
        return self._chosen(node, scope)

    def _chosen(self, node: ast.expr, scope: Scope) -> Value:
        """Expressions that run later, maybe, or many times."""
        match node:
            case ast.IfExp(test, body, orelse):
                self._value(test, scope)
                with self._maybe():
                    return either([self._value(body, scope), self._value(orelse, scope)])
            case ast.BoolOp():
                return either(self._children(node, scope))
            case ast.Lambda():
                return Value(functions=(Function(node, scope),))
            case ast.NamedExpr(target, inner):
                self._bind(target, result := self._value(inner, scope), scope)
                return result
            case ast.Yield(inner) | ast.YieldFrom(inner):
                scope.returned.append(self._value(inner, scope))
                return NOTHING
            case ast.ListComp() | ast.SetComp() | ast.GeneratorExp() | ast.DictComp():
                inside = Scope(scope.file, scope)
                for each in node.generators:
                    self._bind(each.target, element_of(self._value(each.iter, inside)), inside)
                with self._maybe(repeats=True):
                    for test in (test for each in node.generators for test in each.ifs):
                        self._value(test, inside)
                    return replace(either(self._children(node, inside)), items=None)
        return mixed(self._children(node, scope))

    def _attribute(self, node: ast.Attribute, owner: Value, scope: Scope) -> Value:
        name = node.attr
        if owner.fields and (found := owner.fields.get(name)):
            if not found.functions or owner.is_class:
                return found
            bound = tuple(each._replace(owner=each.owner or owner) for each in found.functions)
            if any("property" in "".join(decorators_of(each.node)) for each in bound):
                return either([self._follow(each, [], {}) for each in bound])
            return Value(functions=bound)
        return self._library_attribute(node, owner, scope)

    # Calls

    def _call(self, node: ast.Call, scope: Scope) -> Value:
        owner, callee, name = NOTHING, NOTHING, ""
        if isinstance(node.func, ast.Attribute):
            owner, name = self._value(node.func.value, scope), node.func.attr
            if owner.fields and name in owner.fields:
                callee = self._attribute(node.func, owner, scope)
        else:
            callee, name = self._value(node.func, scope), getattr(node.func, "id", "")
        given, named = self._arguments_of(node, scope)
        if name == "super" and callee.fields is not None:
            this = scope.find("self")
            return Value(fields={k: bound_to(v, this) for k, v in callee.fields.items()})
        if callee.is_class:
            return self._construct(callee, given, named)
        if callee.functions:
            if len(callee.functions) == 1:
                return self._follow(callee.functions[0], given, named)
            with self._maybe():
                return either([self._follow(each, given, named) for each in callee.functions])
        return self._outside_call(node, name, owner, callee, [*given, *named.values()], scope)

    def _arguments_of(self, node: ast.Call, scope: Scope) -> tuple[list[Value], dict[str, Value]]:
        given: list[Value] = []
        for each in node.args:
            value = self._value(each, scope)
            is_spread = isinstance(each, ast.Starred) and value.items is not None
            given += (value.items or ())[:_MAX_SPREAD] if is_spread else [value]
        named: dict[str, Value] = {}
        for keyword in node.keywords:
            value = self._value(keyword.value, scope)
            is_spread = keyword.arg is None and value.fields is not None
            named |= (value.fields or {}) if is_spread else {keyword.arg or "": value}
        return given, named

    def _construct(self, made: Value, given: list[Value], named: dict[str, Value]) -> Value:
        fields = dict(made.fields or {})
        instance = Value(fields=fields)
        if "__init__" in fields:
            for function in fields["__init__"].functions:
                self._follow(function._replace(owner=instance), given, named)
        else:  # A dataclass or a named tuple.
            data = [name for name, value in fields.items() if not value.functions]
            fields.update(zip(data, given, strict=False), **named)
        return instance

    def _follow(self, function: Function, given: list[Value], named: dict[str, Value]) -> Value:
        node = function.node
        call = node, function.scope
        if call in self._stack or len(self._stack) >= _MAX_CALL_DEPTH or self.is_exhausted:
            return mixed([*given, *named.values()])
        check_cancelled()
        self._followed.add(node)
        scope, arguments = Scope(function.scope.file, function.scope), node.args
        names = [each.arg for each in (*arguments.posonlyargs, *arguments.args)]
        if function.owner and (names[:1] == ["self"] or (arguments.vararg and not names)):
            given = [function.owner, *given]
        elif names[:1] == ["cls"]:
            given = [self._defined.get(node, function).owner or NOTHING, *given]
        keywords = [each.arg for each in arguments.kwonlyargs]
        scope.names = dict.fromkeys((*names, *keywords), NOTHING)
        for name, default in (
            *zip(names[::-1], arguments.defaults[::-1], strict=False),
            *zip(keywords, arguments.kw_defaults, strict=True),
        ):
            # A caller that we cannot see may pass any other string.
            value = self._value(default, function.scope)
            scope.names[name] = value if given or named else replace(value, text=UNKNOWN_TEXT)
        scope.names.update(zip(names, given, strict=False), **named)
        if arguments.vararg:
            scope.names[arguments.vararg.arg] = replace(
                mixed(rest := given[len(names) :]), items=tuple(rest)
            )
        if arguments.kwarg:
            scope.names[arguments.kwarg.arg] = replace(mixed(named.values()), fields=dict(named))
        self._stack.append(call)
        try:
            if isinstance(node, ast.Lambda):
                return self._value(node.body, scope)
            self._block(node.body, scope)
            return either(scope.returned)
        finally:
            self._stack.pop()

    def _plain_call(
        self, node: ast.Call, name: str, owner: Value, arguments: list[Value], scope: Scope
    ) -> Value | None:
        """Python's own work on strings, paths and containers."""
        receiver = node.func.value if isinstance(node.func, ast.Attribute) else None
        if name in _PASSES_TEXT or (name in ("list", "sorted", "tuple") and len(arguments) == 1):
            return arguments[0] if arguments and owner is NOTHING else owner
        if name in ("Path", "joinpath") or getattr(receiver, "attr", "") + name == "pathjoin":
            return joined([NOTHING, *arguments], "/")
        if owner.text != UNKNOWN_TEXT:
            return formatted(owner, arguments) if name == "format" else mixed([owner, *arguments])
        if name in _FILLS and receiver and (owner.items is not None or not owner.fields):
            self._bind(receiver, either([replace(owner, items=None), *arguments]), scope)
            return NOTHING
        if name == "enumerate" and arguments:
            return Value(items=(Value(items=(NOTHING, element_of(arguments[0]))),))
        if name == "zip":
            return Value(items=(Value(items=tuple(map(element_of, arguments))),))
        if owner.fields and name == "items":
            keys = (Value(words_of(key), text=key) for key in owner.fields)
            pairs = zip(keys, owner.fields.values(), strict=True)
            return replace(mixed([owner]), items=tuple(Value(items=pair) for pair in pairs))
        if owner.fields and name in ("get", "values"):
            return owner.fields.get(arguments[0].text if arguments else "") or element_of(owner)
        return None

    def _hand_over(self, functions: Sequence[Function], arguments: Sequence[Value]) -> Value:
        """To a pool, a thread or a framework, which calls them at any time, and maybe often."""
        others = [value for value in arguments if not value.functions]
        given = [element_of(value) if value.items else value for value in others]
        if len(others) == 1 and others[0].items and functions:
            parameters = functions[0].node.args.args
            if 1 < len(others[0].items) == sum(each.arg != "self" for each in parameters):
                given = list(others[0].items)  # As `Thread(args=...)` passes them.
        results = []
        for function in functions[:MAX_CALLEES]:
            names = {getattr(function.node, "name", ""), *(value.text for value in others)}
            with self._running(Program(function.scope.file, names, self._program)):
                self._loops = frozenset((self._expressions,))
                results.append(self._follow(function, given, {}))
        return mixed(results)


def _module_path(file: str) -> str:
    return file.rpartition(".")[0].removesuffix("/__init__")


def decorators_of(node: ast.AST) -> set[str]:
    called = (getattr(each, "func", each) for each in getattr(node, "decorator_list", ()))
    return {getattr(each, "attr", None) or getattr(each, "id", "") for each in called}
