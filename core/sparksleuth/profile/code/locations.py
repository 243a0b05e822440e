"""The one answer to "which line is this?"."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from enum import StrEnum
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from sparksleuth.model.application import Job
from sparksleuth.model.plans import Execution, PlanNode
from sparksleuth.model.run import Run
from sparksleuth.model.stages import Stage
from sparksleuth.plans.queries import Query, description_of
from sparksleuth.profile.code import frames
from sparksleuth.profile.code.frames import Frame
from sparksleuth.profile.code.job_names import job_name
from sparksleuth.spark.operators import FEEDING, Kind
from sparksleuth.text.units import first_line
from sparksleuth.traces.chain import ErrorChain
from sparksleuth.traces.frames import StackFrame, is_cell
from sparksleuth.traces.parser import parse_error

if TYPE_CHECKING:
    from sparksleuth.profile.code.source_lines import SourceLines


class Certainty(StrEnum):
    LOGGED = "logged"
    LIKELY = "likely"
    """Matched to the source, since the log gives no line."""


class CodeLocation(Struct, frozen=True):
    file: str
    """Its path inside the source folder if that holds it, else as logged."""
    line: int
    """Among the lines of `source_of(file)`, which for a notebook run through all its cells."""
    certainty: Certainty
    action: str | None = None
    """The method that was called there, such as `count`."""
    other_candidates: tuple["CodeLocation", ...] = ()
    """Lines that match as well."""
    cell: int | None = None
    line_in_cell: int | None = None
    """Both only for a Jupyter notebook, whose editor shows no other number."""

    @property
    def text(self) -> str:
        """`orders.py:88`, or `orders.ipynb cell 3:2`."""
        name = self.file.rpartition("/")[2]
        return name + self.position

    @property
    def position(self) -> str:
        """What follows the file's name."""
        return f" cell {self.cell}:{self.line_in_cell}" if self.cell else f":{self.line}"

    @property
    def doubt(self) -> str:
        """Follows a line that is only likely, where there is no room for the word."""
        return "?" * (self.certainty is Certainty.LIKELY)


class SourceFile(Struct, frozen=True):
    path: str
    """On this computer."""
    lines: tuple[str, ...]
    cell_starts: tuple[int, ...] = ()
    """Of a Jupyter notebook. A heading stands before each cell, and an empty line after it."""

    def editor_number(self, line: int) -> int | None:
        """The line's number in the user's editor, where a notebook's headings have none."""
        if not self.cell_starts:
            return line
        place = bisect_right(self.cell_starts, line + 2) - 1
        start = self.cell_starts[place]
        return line - start + 1 if start <= line < len(self.lines) else None


class Locations:
    def __init__(
        self,
        run: Run,
        source: Path | None = None,
        error_of: Callable[[str], ErrorChain] = parse_error,
        other_errors: Iterable[ErrorChain] = (),
    ) -> None:
        """`other_errors` are those of tasks and attached logs. The source may hold their lines."""
        self._run, self.source, self._parsed = run, source, error_of
        self._of_stack = cache(frames.of_stack)
        self._without_framework = cache(frames.without_framework)
        self._of_call_site = cache(frames.of_call_site)
        self._of_python_call_site = cache(partial(frames.of_call_site, trusts_jvm_files=False))
        # A cache around a method would be a cycle, which keeps a closed run in memory.
        self._by_frame: dict[Frame, CodeLocation] = {}
        self._source: SourceLines | None = None
        if source:
            # Imported here, so that only a run with source pays for `ast`.
            from sparksleuth.profile.code import source_lines

            loose = (job for job in run.jobs if job.execution_id not in run.executions_by_id)
            queries: list[Query] = [*run.executions, *loose]
            actions = dict.fromkeys(map(self._action_of, queries))
            logged = {action: self._frame_of(action) for action in actions}
            errors = {_error_of(action) for action, frame in logged.items() if frame is None}
            others = [self._frame_in(stage.name, stage.call_stack) for stage in run.stages]
            others += map(frames.of_error, (*map(error_of, filter(None, errors)), *other_errors))
            self._source = source_lines.SourceLines(run, source, logged, filter(None, others))
        self.notes = tuple(self._source.notes) if self._source else ()
        """What kept the source folder from being used in full."""

    @property
    def source_names(self) -> Sequence[str]:
        """Those in the source folder that a report can hold."""
        return self._source.names_in_use() if self._source else ()

    def of_query(self, query: Query) -> CodeLocation | None:
        """Of its action. Quick enough to ask for each of 16,000 queries."""
        frame = self._frame_of(query)
        if frame and self._source is None:
            return self._logged(frame)
        action = self._action_of(query)
        if frame is None and action is not query:
            frame = self._frame_of(action)
        # The log knows a cell only by a number that the notebook's file does not hold.
        is_open = self._source and (frame is None or is_cell(frame.file))
        if is_open and self._source and (found := self._likely(self._source.of_action(action))):
            return found
        if frame:
            return self._logged(frame)
        error = _error_of(query)
        return self.of_error(self._parsed(error)) if error else None

    def of_stage(self, stage: Stage) -> CodeLocation | None:
        """That of its query, or for RDD code its own."""
        if query := self._run.execution_of(stage):
            return self.of_query(query)
        frame = self._frame_in(stage.name, stage.call_stack)
        if frame and self._source is None:
            return self._logged(frame)
        job = self._run.jobs_by_id.get(stage.job_ids[0]) if stage.job_ids else None
        if (
            job
            and (frame is None or frame == self._frame_of(job))
            and (found := self.of_query(job))
        ):
            return found
        frame = frame or next(
            filter(None, map(self._of_python_call_site, stage.rdd_call_sites)), None
        )
        return self._logged(frame) if frame else None

    def of_node(self, query: Execution, node: PlanNode) -> CodeLocation | None:
        """The line that likely built the operator, which is seldom that of the action."""
        if self._source is None:
            return None
        return self._likely(self._source.of_node(self._action_of(query), _asked_for(query, node)))

    def of_error(self, error: ErrorChain) -> CodeLocation | None:
        """The line of the user's code that raised it."""
        frame = frames.of_error(error)
        return self._logged(frame) if frame else None

    def of_stack_frame(self, frame: StackFrame) -> CodeLocation | None:
        own = frames.of_stack_frame(frame) if frame.is_own else None
        return self._logged(own) if own else None

    def stage_name(self, stage: Stage) -> str:
        """Spark's, with the user's line in place of a framework's."""
        name = first_line(stage.name or "")
        return self._with_own_line(name, stage.call_stack, self.of_stage(stage))

    def query_description(self, query: Query) -> str:
        """The same for a query."""
        stack = query.call_stack if isinstance(query, Execution) else None
        return self._with_own_line(description_of(query), stack, self.of_query(query))

    def job_name_of(self, query: Query) -> str | None:
        """The statement, dbt model or Airflow task that the job's own labels name."""
        if isinstance(query, Job):
            return job_name(query.description or "", [query])
        jobs = [self._run.jobs_by_id[job_id] for job_id in query.job_ids[:1]]
        return job_name(query.description or "", jobs)

    def source_of(self, file: str) -> SourceFile | None:
        """The text of a location's file, if the source folder holds it as it ran."""
        source = self._source
        if source and (name := source.name_of(file)) and (document := source.document(name)):
            cells = document.cells if name.endswith(".ipynb") else ()
            starts = tuple(cell.first_line for cell in cells)
            return SourceFile(str(source.folder.paths[name]), document.lines, starts)
        return None

    def _with_own_line(self, text: str, stack: str | None, location: CodeLocation | None) -> str:
        shown = self._without_framework(text, stack)
        if location is None or shown == text:
            return shown
        place = location.text + location.doubt
        return f"{location.action} at {place}" if location.action else place

    def _action_of(self, query: Query) -> Query:
        """The outermost query that it is part of."""
        outer_id = query.execution_id if isinstance(query, Job) else query.root_id
        outer = None if outer_id is None else self._run.executions_by_id.get(outer_id)
        return self._action_of(outer) if outer and isinstance(query, Job) else outer or query

    def _frame_of(self, query: Query) -> Frame | None:
        run = self._run
        if isinstance(query, Job):
            rows = run.stage_rows_by_id.get(query.stage_ids[-1]) if query.stage_ids else None
            return self._frame_in(query.call_site, run.stages[rows[0]].call_stack if rows else None)
        frame = self._frame_in(query.description, query.call_stack)
        if frame is None and query.job_ids:
            # A job description replaces the query's call site, but not that of its jobs.
            call_site = run.jobs_by_id[query.job_ids[-1]].call_site or ""
            return (self._of_python_call_site if query.call_stack else self._of_call_site)(
                call_site
            )
        return frame

    def _frame_in(self, call_site: str | None, stack: str | None) -> Frame | None:
        if call_site and " at " in call_site:
            frame = (self._of_python_call_site if stack else self._of_call_site)(call_site)
            if frame:
                return frame
        return self._of_stack(stack) if stack else None

    def _logged(self, frame: Frame) -> CodeLocation:
        if frame not in self._by_frame:
            file = (self._source and self._source.name_of(frame.file)) or frame.file
            self._by_frame[frame] = CodeLocation(file, frame.line, Certainty.LOGGED, frame.method)
        return self._by_frame[frame]

    def _likely(self, candidates: Sequence[Frame]) -> CodeLocation | None:
        if not (candidates and self._source):
            return None
        file, line, method, _ = candidates[0]
        others = tuple(filter(None, (self._likely([other]) for other in candidates[1:])))
        document = self._source.document(file) if file.endswith(".ipynb") else None
        cell = document.cell_at(line) if document else None
        in_cell = (cell.number, line - cell.first_line + 1) if cell else (None, None)
        return CodeLocation(file, line, Certainty.LIKELY, method, others, *in_cell)


def _asked_for(query: Execution, node: PlanNode) -> PlanNode:
    """For a sort or a shuffle that Spark added, the operator that needs it."""
    is_local_sort = node.kind is Kind.SORT and "], false" in node.text
    is_added_shuffle = node.kind is Kind.EXCHANGE and "ENSURE_REQUIREMENTS" in node.text
    if query.plan is None or not (is_local_sort or is_added_shuffle):
        return node
    above = next((each for each in query.plan.ancestors(node) if each.kind not in FEEDING), None)
    return above if above and above.kind in (Kind.JOIN, Kind.AGGREGATE, Kind.WINDOW) else node


def _error_of(query: Query) -> str | None:
    return query.error_message if isinstance(query, Execution) else query.exception
