"""What calls of PySpark mean, to list the actions of a job's source in order."""

import ast
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from msgspec.structs import replace

from sparksleuth.profile.code import spark_calls as calls
from sparksleuth.profile.code.interpreter import Interpreter, decorators_of
from sparksleuth.profile.code.sites import Program, Site
from sparksleuth.profile.code.spark_calls import Builds, words_of
from sparksleuth.profile.code.values import (
    MAX_TEXT,
    NOTHING,
    UNKNOWN_TEXT,
    Is,
    Scope,
    Step,
    Value,
    either,
    element_of,
    mixed,
)

_SQL = re.compile(r"\bselect\b", re.I)
_SQL_QUERY = re.compile(r"(?:\s|\(|--[^\n]*+)*+(?:select|with)\b(?!.*\binsert\b)", re.I | re.S)
_SQL_VIEW = re.compile(r"\b(?:view|cache table)\s+(?:if not exists\s+)?(\w+)", re.I)
_SPARK = re.compile(r"spark|glue|dataframe|\bdf\b|\.write\.|\.(?:count|show)\(\)", re.I)
_FOLDER = re.compile(r"/([\w.=-]++)/?$")
_UDF_MAKERS = ("udf", "pandas_udf", "arrow_udf", "udtf")


class Tracer(Interpreter):
    def __init__(
        self, modules: Mapping[str, list[ast.stmt]], lines: Mapping[str, Sequence[str]]
    ) -> None:
        super().__init__(modules)
        self._lines = lines
        self.programs: list[Program] = []
        self._views: dict[str, Value] = {}
        self._label = NOTHING

    def trace(self) -> None:
        # Other files are followed only from these, so that they do not use up the limit.
        self._run({file: None for file in self._modules if self._may_start_spark(file)})

    def _may_start_spark(self, file: str) -> bool:
        text = "\n".join(self._lines[file])
        return bool(_SPARK.search(text)) or ("__main__" in text and len(text) < MAX_TEXT)

    @contextmanager
    def _running(self, program: Program) -> Iterator[None]:
        label = self._label
        with super()._running(program):
            yield
        self._label = label

    def _taken_by_decorator(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> Value | None:
        is_udf = decorators_of(node).intersection(_UDF_MAKERS)
        return Value(words_of(node.name), kind=Is.UDF) if is_udf else None

    def _steps_in(self, text: str, node: ast.expr, scope: Scope) -> frozenset[Step]:
        if not (_SQL.search(text) or "\n" in text):
            return frozenset()
        lines = self._lines[scope.file][node.lineno - 1 : node.end_lineno]
        if not any(map(_SQL.search, lines)):
            return frozenset()
        return frozenset(
            # A join's condition is often on the next line.
            Step(builds, scope.file, node.lineno + place, "sql", words_of(line), words_of(after))
            for place, (line, after) in enumerate(zip(lines, [*lines[1:], ""], strict=False))
            for builds, keyword in calls.BUILT_BY_SQL.items()
            if keyword.search(line)
        )

    def _library_attribute(self, node: ast.Attribute, owner: Value, scope: Scope) -> Value:
        name = node.attr
        if name in ("read", "readStream"):
            return Value(kind=Is.READER)
        if name in ("write", "writeStream"):
            return replace(mixed([owner]), kind=Is.WRITER)
        if name == "rdd":
            self._add_site(name, node, scope, owner)
            return replace(mixed([owner]), kind=Is.RDD)
        if name in ("columns", "schema", "dtypes", "sparkSession") or owner.kind is Is.LOCAL:
            return NOTHING
        return mixed([owner, Value(words_of(name))]) if owner.steps else Value(words_of(name))

    def _outside_call(
        self,
        node: ast.Call,
        name: str,
        owner: Value,
        callee: Value,
        arguments: list[Value],
        scope: Scope,
    ) -> Value:
        if callee.kind is Is.UDF:
            inputs = mixed([callee, *arguments])
            step = Step(Builds.PYTHON, scope.file, _line_of(node), name, callee.words, inputs.words)
            return Value(inputs.words, inputs.steps | {step})
        return (
            self._spark_call(node, name, owner, arguments, scope)
            or self._plain_call(node, name, owner, arguments, scope)
            or self._library_call(node, name, owner, arguments, scope)
        )

    def _spark_call(
        self, node: ast.Call, name: str, owner: Value, arguments: list[Value], scope: Scope
    ) -> Value | None:
        """A write, a read, a statement or another action."""
        first = arguments[0] if arguments else NOTHING
        whole = mixed([owner, *arguments])
        is_method = isinstance(node.func, ast.Attribute)
        if owner.kind is Is.LOCAL:
            return owner
        if owner.kind is Is.WRITER:
            if name not in calls.WRITERS:
                functions = [each for value in arguments for each in value.functions]
                self._hand_over(functions, [mixed([owner])])
                return replace(whole, kind=Is.WRITER, text=owner.text)
            target = owner.text if name == "jdbc" or not node.args else first.text
            self._add_site(calls.WRITE + name, node, scope, whole, target)
            return NOTHING
        if name == "writeTo":
            return replace(whole, kind=Is.WRITER, text=first.text)
        if owner.kind is Is.READER and name not in calls.READERS:
            return replace(whole, kind=Is.READER)
        if is_method and (owner.kind is Is.READER or name == "table"):
            folder = _FOLDER.search(first.text) if name not in ("table", "jdbc") else None
            words = mixed(arguments).words, words_of(folder[1] if folder else "")
            step = Step(Builds.SCAN, scope.file, _line_of(node), name, *words)
            read = self._with_views(Value(whole.words, whole.steps | {step}), first, name)
            self._add_site(calls.READ + name, node, scope, read)
            return read
        if name == "sql" and arguments:
            statement = self._with_views(mixed(arguments), first, name)
            if not _SQL_QUERY.match(first.text):
                self._add_site(name, node, scope, statement)
            if view := _SQL_VIEW.search(first.text):
                self._views[view[1].lower()] = statement
            return statement
        return self._action(node, name, owner, arguments, scope)

    def _action(
        self, node: ast.Call, name: str, owner: Value, arguments: list[Value], scope: Scope
    ) -> Value | None:
        whole = mixed([owner, *arguments])
        is_method = isinstance(node.func, ast.Attribute)
        if name == "display" and not is_method:
            self._add_site(name, node, scope, whole)
            return NOTHING
        if name in ("toDF", "createDataFrame") and Is.RDD in (v.kind for v in (owner, *arguments)):
            self._add_site("toDF", node, scope, whole)  # It may take a row, to infer the schema.
            return whole
        is_action = name in calls.ACTIONS or (owner.kind is Is.RDD and name in calls.RDD_ACTIONS)
        if not (is_method and is_action) or _is_look_alike(node, name, owner):
            return None
        self._add_site(name, node, scope, whole, is_rdd=owner.kind is Is.RDD)
        if name in calls.VIEWS:
            self._views.update((view.text.lower(), owner) for view in arguments)
        if name in calls.KEEPS_THE_DATA:
            return replace(whole, kind=owner.kind)
        return NOTHING if name.lower().endswith("checkpoint") else Value(kind=Is.LOCAL)

    def _with_views(self, value: Value, text: Value, method: str) -> Value:
        names = text.words if method in ("sql", "table") else ()
        return mixed([value, *(self._views[name] for name in names if name in self._views)])

    def _library_call(
        self, node: ast.Call, name: str, owner: Value, arguments: list[Value], scope: Scope
    ) -> Value:
        functions = [each for value in arguments for each in value.functions]
        given = mixed(arguments)
        names = words_of(" ".join(getattr(each.node, "name", "lambda") for each in functions))
        builds = calls.BUILT_BY_METHOD.get(name)
        if name in _UDF_MAKERS or (name == "register" and functions):
            self._followed.update(each.node for each in functions)
            return Value(names, kind=Is.UDF)
        if name in ("appName", "setAppName"):
            self._program.names.update(value.text for value in arguments)
        elif name in ("setJobDescription", "setJobGroup"):
            self._label = given
        elif name in ("transform", "reduce") and functions:
            others = [value for value in arguments if not value.functions]
            inputs = [owner, *others] if name == "transform" else [*map(element_of, others)] * 2
            return either([self._follow(each, inputs, {}) for each in functions])
        elif owner.kind is Is.RDD or name in calls.RDD_SOURCES:
            self._followed.update(each.node for each in functions)
            return replace(mixed([owner, given]), kind=Is.RDD)
        elif functions and not builds:
            return mixed([given, self._hand_over(functions, arguments)])
        is_function = not (owner.words or owner.steps)
        whole = mixed([owner, given, Value(names | words_of(name if is_function else ""))])
        if builds is None or (builds is Builds.SORT and _is_on_a_window(node)):
            return whole
        own, other = given.words | names, frozenset[str]()
        if builds is Builds.JOIN and arguments:
            # A key such as `orders.id` brings all that built `orders`, so only its name counts.
            own, other = _words_written_in(node, arguments[1:]), arguments[0].words
            own |= given.words - owner.words - other
        elif builds is Builds.WINDOW:
            own = whole.words
        step = Step(builds, scope.file, _line_of(node), name, own, other)
        is_grouped = name in ("groupBy", "groupby", "rollup", "cube")
        return Value(whole.words, whole.steps | {step}, Is.GROUPED if is_grouped else Is.UNKNOWN)

    def _add_site(
        self,
        method: str,
        node: ast.Call | ast.Attribute,
        scope: Scope,
        data: Value,
        target: str = "",
        *,
        is_rdd: bool = False,
    ) -> None:
        if not self._program.sites:
            self.programs.append(self._program)
        site = Site(
            method=method,
            file=scope.file,
            line=_line_of(node),
            span=range(node.lineno, (node.end_lineno or node.lineno) + 1),
            words=data.words | self._label.words,
            steps=data.steps,
            target=target.rpartition(UNKNOWN_TEXT)[2],
            program=self._program,
            loops=self._loops,
            is_conditional=self._is_conditional,
            logs_one_query=not is_rdd and calls.logs_one_query(method),
        )
        self._program.sites.append(site)


def _line_of(node: ast.Call | ast.Attribute) -> int:
    """In a chain over several lines, Python's traceback has the line of the method's name."""
    name = node.func if isinstance(node, ast.Call) else node
    return (name.end_lineno if isinstance(name, ast.Attribute) else None) or node.lineno


def _is_look_alike(node: ast.Call, name: str, owner: Value) -> bool:
    """`groupBy().count()`, `F.first("a")`, `text.count("a")` and the like start no work."""
    if name == "pivot":
        return len(node.args) + len(node.keywords) > 1
    takes_none = name in ("count", "first", "collect")
    return owner.kind is Is.GROUPED or (takes_none and bool(node.args))


def _is_on_a_window(node: ast.Call) -> bool:
    return any(getattr(each, "id", None) == "Window" for each in ast.walk(node.func))


def _words_written_in(join: ast.Call, keys: Sequence[Value]) -> frozenset[str]:
    nodes = (each for key in (*join.args[1:], *join.keywords) for each in ast.walk(key))
    names = (getattr(each, "attr", None) or getattr(each, "value", None) for each in nodes)
    written = words_of(" ".join(name for name in names if isinstance(name, str)))
    return written | mixed(key for key in keys if not key.steps).words
