"""A run's actions and operators, matched to the lines of the source folder."""

import ast
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path

from sparksleuth.cancellation import checking_cancel
from sparksleuth.masking.masker import REDACTED
from sparksleuth.model.plans import Execution, PlanNode
from sparksleuth.model.run import Run
from sparksleuth.plans.loops import stream_run_id
from sparksleuth.plans.queries import Query, description_of
from sparksleuth.plans.writes import Writes
from sparksleuth.profile.code import frames
from sparksleuth.profile.code import spark_calls as calls
from sparksleuth.profile.code.frames import Frame
from sparksleuth.profile.code.matching import LoggedAction, match
from sparksleuth.profile.code.notebooks import Document, document_of
from sparksleuth.profile.code.sites import Site
from sparksleuth.profile.code.source_folder import SourceFolder, UnreadableSourceError
from sparksleuth.profile.code.spark_calls import Builds, words_of
from sparksleuth.profile.code.tracing import Tracer
from sparksleuth.profile.code.values import Step
from sparksleuth.profile.expression_costs import costly_expressions
from sparksleuth.spark.operators import Kind
from sparksleuth.text.units import counted
from sparksleuth.traces.frames import is_cell

MAX_PYTHON_CHARACTERS = 5 << 20
MAX_CANDIDATES = 3
_MAX_FILE_NOTES = 5
_JVM_CALL_LINES = 8
"""Older compilers give a chain of calls the line on which it starts."""
_CONNECT_VERB = re.compile(
    r"\b(show_string|sql_command|create_dataframe_view|write_operation|root)(?:_v2)? \{"
)
_BUILT_BY_KIND = {
    Kind.SOURCE: Builds.SCAN,
    Kind.JOIN: Builds.JOIN,
    Kind.FILTER: Builds.FILTER,
    Kind.AGGREGATE: Builds.AGGREGATE,
    Kind.WINDOW: Builds.WINDOW,
    Kind.PYTHON: Builds.PYTHON,
    Kind.SORT: Builds.SORT,
    Kind.TOP_ROWS: Builds.SORT,
    Kind.EXCHANGE: Builds.REPARTITION,
}
_BUILT_BY_NAME = {"Generate": Builds.GENERATE, "Union": Builds.UNION, "Project": Builds.PROJECT}
_ALIAS = re.compile(r" AS (\w+)#")
_FOR_SHOW = "toprettystring("
_NULL_CHECK = re.compile(r"isnotnull\(\w+#\d+L?\)")


class SourceLines:
    def __init__(
        self, run: Run, root: Path, logged: Mapping[Query, Frame | None], others: Iterable[Frame]
    ) -> None:
        """`logged` has each outermost query and each job outside any, and the line in the log.

        `others` are the log's further lines, which can only tell that a file has changed.
        """
        self._run, self.folder = run, SourceFolder(root)
        self._faults: dict[str, str] = {}
        self._documents: dict[str, Document | None] = {}
        self._changed: set[str] = set()
        self._logged_names: set[str] = set()
        self._words_of = cache(words_of)
        self.notes = list(self.folder.notes)
        named = {frame.file.rpartition("/")[2] for frame in logged.values() if frame}
        self._modules = self._parse_all(named | _app_names(run))
        tracer = Tracer(self._modules, {name: self._lines_of(name) for name in self._modules})
        tracer.trace()
        self._faults |= dict.fromkeys(tracer.too_deep, "is nested too deeply to follow in full")
        if tracer.is_exhausted:
            self.notes.append(
                "The source is too large to follow in full. Name the job's own folder."
            )
        self._sites = [site for program in tracer.programs for site in program.sites]

        self._check({*filter(None, logged.values()), *others})
        rounds = self._rounds_of(logged)
        actions = self._actions_of([(each[0], logged[each[0]]) for each in rounds])
        matched = match(actions, tracer.programs, _app_names(run))
        self._matches = {
            q: sites for each, sites in zip(rounds, matched, strict=True) for q in each
        }
        self._add_notes([query for query, frame in logged.items() if frame is None])

    def name_of(self, logged_path: str) -> str | None:
        """Of the folder's file that the log means, if it is still as it ran."""
        names = self.folder.names_like(logged_path)
        return names[0] if len(names) == 1 and names[0] not in self._changed else None

    def names_in_use(self) -> list[str]:
        """Of each file and folder that a location or a note can name."""
        sites = {site for sites in self._matches.values() for site in sites}
        files = {site.file for site in sites} | {step.file for site in sites for step in site.steps}
        return sorted({*files, *self._logged_names, *self._faults, *self.folder.unreadable_folders})

    def document(self, name: str) -> Document | None:
        if name not in self._documents:
            try:
                self._documents[name] = document_of(name, self.folder.text_of(name))
            except UnreadableSourceError as error:
                self._documents[name], self._faults[name] = None, str(error)
        return self._documents[name]

    def of_action(self, query: Query) -> list[Frame]:
        """The likeliest line first."""
        sites = self._matches.get(query, ())
        return self._few(Frame(s.file, s.line, s.method.rpartition(".")[2]) for s in sites)

    def of_node(self, action: Query, node: PlanNode) -> list[Frame]:
        builds = _built_by(node.kind, node.operator)
        sites = self._matches.get(action, ()) if self.of_action(action) else ()
        steps = {step for site in sites for step in site.steps if step.builds is builds}
        if not steps or (builds is Builds.REPARTITION and "REPARTITION" not in node.text):
            return []
        text = " ".join([node.text, *node.metadata.values()])
        if builds is Builds.FILTER:
            # Spark adds null checks of its own before a join.
            text = _NULL_CHECK.sub("", text)
        elif builds is Builds.PROJECT:
            text = "" if _FOR_SHOW in text else " ".join(_ALIAS.findall(text))
            # Spark merges projections and renames their columns, so go by the costliest call.
            for costly in costly_expressions(node)[:1]:
                if calling := {step for step in steps if costly.function.lower() in step.words}:
                    steps, text = calling, f"{costly.function} {costly.column or ''} {costly.text}"
        elif builds is Builds.SCAN:
            text = f"{node.name} {node.metadata.get('Location', node.text)}"
        elif builds is Builds.SORT and node.kind is Kind.SORT and "], true" not in text:
            return []  # A sort within partitions is nearly always for a join, a window or a write.
        words = words_of(text)
        below = frozenset[str]()
        if builds is Builds.JOIN and node.children:
            below = below.union(*(self._words_of(each.text) for each in node.children[-1].walk()))
        fits = {
            step: _fit(step, words, below | words)
            for step in steps
            if step.words & words or (builds is Builds.JOIN and step.input_words & (words | below))
        }
        best = max(fits.values(), default=None)
        found = sorted(step[1:4] for step, fit in fits.items() if fit == best)
        return self._few(Frame(*each) for each in found)

    def _few(self, found: Iterable[Frame]) -> list[Frame]:
        lines = list({frame[:2]: frame for frame in found}.values())
        is_stale = any(frame.file in self._changed for frame in lines)
        return [] if is_stale or len(lines) > MAX_CANDIDATES else lines

    def _lines_of(self, name: str) -> Sequence[str]:
        document = self.document(name)
        return document.lines if document else ()

    def _parse_all(self, named: set[str]) -> dict[str, list[ast.stmt]]:
        """The files that the log names come first, in case a limit is reached."""
        modules: dict[str, list[ast.stmt]] = {}
        characters = 0
        names = [name for name in self.folder.paths if name.endswith((".py", ".ipynb"))]
        names.sort(key=lambda name: name.rpartition("/")[2] not in named)
        for name in checking_cancel(names):
            if characters > MAX_PYTHON_CHARACTERS:
                self.notes.append(
                    f"The source folder is too large: only {len(modules):,} of its Python files "
                    "were used. Name the job's own folder."
                )
                break
            document = self.document(name)
            for cell in document.cells if document else ():
                characters += len(cell.python)
                try:
                    with warnings.catch_warnings(action="ignore"):  # Such as for "\d".
                        tree = ast.parse("\n" * (cell.first_line - 1) + cell.python)
                except SyntaxError as error:
                    where = (
                        f"in cell {cell.number}" if cell.number else f"on line {error.lineno or 1}"
                    )
                    self._faults[name] = f"has a syntax error {where}"
                except (ValueError, RecursionError, MemoryError):
                    self._faults[name] = "cannot be parsed as Python"
                else:
                    modules.setdefault(name, []).extend(tree.body)
        return modules

    def _check(self, logged: set[Frame]) -> None:
        """A file has changed if a logged line no longer holds its call."""
        for frame in checking_cancel(sorted(logged, key=lambda frame: frame[:2])):
            if is_cell(frame.file) or frame.file == "<console>":
                continue
            names = self.folder.names_like(frame.file)
            self._logged_names.update(names)
            if len(names) != 1:
                fault = "has several namesakes" if names else "is not"
                name = frame.file.rpartition("/")[2]
                self._faults.setdefault(name, f"is named by the log, but {fault} in the folder")
            elif names[0] not in self._changed and not self._holds(names[0], frame):
                self._changed.add(names[0])
                fault = f"does not call {frame.method}" if frame.method else "is not as logged"
                self._faults[names[0]] = f"has changed since the run: line {frame.line} {fault}"

    def _holds(self, name: str, frame: Frame) -> bool:
        lines, method = self._lines_of(name), frame.method or ""
        if frame.code and frame.line <= len(lines):
            # What follows a secret, or the end of a long message, is not in the log.
            logged = frame.code.partition(REDACTED[:-1])[0].rstrip(".…")
            return lines[frame.line - 1].strip().startswith(logged)
        if not lines or (frame.line <= len(lines) and method in lines[frame.line - 1]):
            return True
        if frame.line > len(lines):
            return False
        if (
            method not in (*calls.ACTIONS, *calls.RDD_ACTIONS, *calls.WRITERS)
            and "By" not in method
        ):
            return True  # It may be a name from inside Spark, such as a decorator's.
        if not name.endswith(".py"):
            return method in "".join(lines[frame.line : frame.line + _JVM_CALL_LINES])
        # Before 3.11, Python can give the first or the last line of a call.
        return any(
            isinstance(node, ast.Call)
            and getattr(node.func, "attr", None) == method
            and frame.line in (node.lineno, node.end_lineno)
            for statement in self._modules.get(name, ())
            for node in ast.walk(statement)
        )

    def _sites_at(self, frame: Frame) -> list[Site]:
        sites = [site for site in self._sites if site.method == frame.method]
        if not is_cell(frame.file):
            name = self.name_of(frame.file)
            sites = [site for site in sites if site.file == name and frame.line in site.span]
            return [site for site in sites if site.line == frame.line] or sites
        found = []
        for site in sites:
            document = self.document(site.file)
            cell = document and document.cell_at(site.line)
            if cell and cell.number and cell.first_line + frame.line - 1 in site.span:
                found.append(site)
        return found

    def _rounds_of(self, queries: Iterable[Query]) -> list[list[Query]]:
        """In order of their start. All batches of a stream come from one call."""
        rounds: dict[object, list[Query]] = {}
        for query in sorted(queries, key=_start_ms):
            rounds.setdefault(stream_run_id(description_of(query)) or query, []).append(query)
        return list(rounds.values())

    def _actions_of(self, logged: Sequence[tuple[Query, Frame | None]]) -> list[LoggedAction]:
        nests: dict[int, list[Execution]] = {}
        for each in self._run.executions:
            nests.setdefault(each.id if each.root_id is None else each.root_id, []).append(each)
        writes, methods_of, sites_at = Writes(self._run), cache(_methods_of), cache(self._sites_at)
        actions = []
        for query, frame in checking_cancel(logged):
            description = description_of(query)
            if isinstance(query, Execution):
                nest, stack = nests.get(query.id, [query]), query.call_stack
            else:
                rows = self._run.stage_rows_by_id.get(max(query.stage_ids, default=-1), ())
                nest, stack = [], self._run.stages[rows[0]].call_stack if rows else None
            plans = [plan for each in nest if (plan := each.first_plan or each.plan)]
            texts = [text for plan in plans for text in plan.texts]
            paths = [m["Location"] for p in plans for m in p.metadata.values() if "Location" in m]
            texts += paths
            if plans and not frames.method_of(description):
                texts.append(description)
            operators: Counter[Builds] = Counter()
            for plan in plans:
                built = (_built_by(each.kind, each.name) for each in plan.outline.operators)
                operators |= Counter(filter(None, built))
            targets = (write.target for each in nest for write in writes.of(each))
            actions.append(
                LoggedAction(
                    methods_of(stack or "", frames.method_of(description)),
                    frozenset[str]().union(*map(self._words_of, texts)),
                    operators,
                    " ".join(target.name for target in targets if target),
                    bool(paths) and not any("..." in path for path in paths),
                    None if frame is None else sites_at(frame),
                )
            )
        return actions

    def _add_notes(self, unlogged: Sequence[Query]) -> None:
        faults = sorted(self._faults.items(), key=lambda fault: fault[0] not in self._changed)
        for name, fault in faults[:_MAX_FILE_NOTES]:
            effect = " Its lines are not matched or shown." if name in self._changed else ""
            self.notes.append(f"The source file {name} {fault}.{effect}")
        if more := len(faults[_MAX_FILE_NOTES:]):
            self.notes.append(f"{counted(more, 'more source file')} could not be used in full.")
        if self.folder.paths and (missed := sum(not self.of_action(query) for query in unlogged)):
            self.notes.append(
                f"No line of the source was found for {missed:,} of the "
                f"{counted(len(unlogged), 'action')} that the log gives no line for."
            )


def _built_by(kind: Kind, operator: str) -> Builds | None:
    return _BUILT_BY_NAME.get(operator) or _BUILT_BY_KIND.get(kind)


def _fit(step: Step, words: frozenset[str], input_words: frozenset[str]) -> tuple[int, ...]:
    inputs = step.input_words
    return (
        len(step.words & words),
        step.method != "sql",  # A view's `FROM` only names what a reader built.
        len(inputs & input_words),
        -len(step.words - words) - len(inputs - input_words),
    )


def _start_ms(query: Query) -> int:
    return (query.start_ms if isinstance(query, Execution) else query.submitted_ms) or 0


def _app_names(run: Run) -> set[str]:
    """Its name, and the script on its command line."""
    command = (
        run.system_properties.values.get("sun.java.command", "") if run.system_properties else ""
    )
    scripts = [word.rpartition("/")[2] for word in command.split() if word.endswith(".py")]
    return set(filter(None, (run.app.name, *scripts[-1:])))


def _methods_of(stack: str, described: str | None) -> tuple[str, ...]:
    if stack.startswith(frames.CONNECT_REQUEST):
        verbs = _CONNECT_VERB.findall(stack)[:2]
        return calls.PYTHON_METHODS[verbs[-1]] if verbs else ()
    function = frames.function_called_from_python(stack)
    if function is None and "SparkHadoopWriter" in stack:
        return calls.RDD_WRITERS
    if function is None and stack:
        # A display comes from the notebook's own JVM code, and a deep stack is cut short.
        function = stack.partition("(")[0]
    owner, _, method = (function or described or "").rpartition(".")
    if "Reader" in owner:
        return (calls.READ + method,)
    if "Writer" in owner:
        return (calls.WRITE + method,)
    if not owner and method in (*calls.WRITERS, *calls.READERS):
        return calls.WRITE + method, calls.READ + method
    return calls.PYTHON_METHODS.get(method, (method,))
