"""The searchable, sortable list of a run's queries and of its jobs outside SQL."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QWidget

from sparksleuth.analysis.analysis import Analysis
from sparksleuth.analysis.findings import Finding
from sparksleuth.model.plans import Execution
from sparksleuth.model.queries import Queries, Query, description_of
from sparksleuth.model.units import counted, format_count, format_duration, shorten
from sparksleuth_app.run.selection import TimeRange
from sparksleuth_app.tables.cells import Cell, TextCell, TitledCell
from sparksleuth_app.tables.figures import FindingsCell, worst_rank
from sparksleuth_app.tables.model import Heading, name_heading
from sparksleuth_app.tables.sorted_model import SortedColumn, SortedModel, ranks
from sparksleuth_app.tables.view import Table
from sparksleuth_app.theme.colors import Role
from sparksleuth_app.theme.fonts import Type
from sparksleuth_app.widgets.buttons import LinkButton
from sparksleuth_app.widgets.layout import column, row
from sparksleuth_app.widgets.painting import CENTER, LEFT
from sparksleuth_app.widgets.search import SearchBox
from sparksleuth_app.widgets.text import ElidedLabel, Paragraph, joined

_TITLE_CHARACTERS = 300
_DURATION = "Duration"


def name_of(query: Query) -> str:
    return f"{'Query' if isinstance(query, Execution) else 'Job'} {query.id}"


def headline_of(query: Query) -> str:
    """On one line, since the first line of a statement is often just `SELECT`."""
    words = description_of(query)[: 4 * _TITLE_CHARACTERS].split()
    return shorten(" ".join(words), _TITLE_CHARACTERS)


def state_of(queries: Queries, query: Query) -> str | None:
    if queries.failure_of(query) is not None:
        return "failed"
    end_ms = query.end_ms if isinstance(query, Execution) else query.completed_ms
    return "unfinished" if end_ms is None else None


class QueryList(QWidget):
    # With the query.
    picked = Signal(object)

    def __init__(self, analysis: Analysis, queries: Queries) -> None:
        super().__init__()
        self._analysis, self._queries = analysis, queries
        self._time_range: TimeRange | None = None
        self._marked: int | None = None
        self.model = SortedModel(self._columns(), len(queries.all))
        self.table = Table(self.model, "Queries")
        titles = [heading.title for heading in self.model.headings]
        self.table.make_sortable(titles.index(_DURATION), Qt.SortOrder.DescendingOrder)
        self.search = SearchBox("Search queries", "Search by text, tag or id")
        self.search.setMaximumWidth(self.maximumWidth())
        self._count = ElidedLabel(type_=Type.LEAD)
        self._sort: LinkButton = LinkButton("Sort by", lambda: self.table.offer_sorting(self._sort))
        self._empty = Paragraph(role=Role.MUTED)
        self._empty.setAlignment(CENTER)
        bar = column(
            row(self._count, self._sort, grow=self._count), self.search, margins=(8, 0, 8, 0)
        )
        content = column(bar, self.table, self._empty, spacing=4, margins=(6, 12, 6, 6))
        content.setStretchFactor(self._empty, 1)
        self.setLayout(content)
        self.search.textChanged.connect(self._filter)
        self.search.returnPressed.connect(self._pick_first)
        self.table.row_picked.connect(self._pick)
        self.model.modelReset.connect(self._show_rows)
        self._show_rows()

    @property
    def first(self) -> Query | None:
        """The topmost with a plan to show, else the topmost."""
        listed = map(self._queries.all.__getitem__, self.model.source_rows)
        planned = (q for q in listed if isinstance(q, Execution) and q.plan and q.stage_ids)
        top = self._queries.all[self.model.source_row(0)] if self.model.rowCount() else None
        return next(planned, top)

    def narrow(self, time_range: TimeRange | None) -> None:
        if time_range != self._time_range:
            self._time_range = time_range
            self._filter()

    def mark(self, query: Query) -> None:
        self._marked = next(n for n, each in enumerate(self._queries.all) if each is query)
        self.table.mark_row(self.model.row_of(self._marked))

    def _columns(self) -> list[SortedColumn]:
        queries, origin_ms = self._queries, self._analysis.run.origin_ms

        def figure(heading: Heading, values_ms: NDArray[np.float64]) -> SortedColumn:
            def cell(row: int) -> Cell:
                return TextCell(
                    format_duration(None if np.isnan(values_ms[row]) else values_ms[row])
                )

            return SortedColumn(heading, cell, lambda: values_ms)

        def job_count(row: int) -> int:
            return len(queries.jobs_of(queries.all[row]))

        rows = range(len(queries.all))
        return [
            SortedColumn(
                name_heading("Query", 18),
                self._name_cell,
                lambda: ranks(list(map(description_of, queries.all))),
            ),
            SortedColumn(
                Heading("Jobs", 4, optional=True),
                lambda row: TextCell(format_count(job_count(row))),
                lambda: list(map(job_count, rows)),
            ),
            figure(
                Heading("Start", 7, explanation="On the run's clock", optional=True),
                np.maximum(0, queries.starts_ms - origin_ms),
            ),
            SortedColumn(
                Heading("Findings", 14, LEFT, optional=True),
                lambda row: FindingsCell(self._findings(row)),
                lambda: np.array([worst_rank(self._findings(row)) for row in rows], np.float64),
            ),
            figure(Heading(_DURATION, 7), queries.durations_ms),
        ]

    def _name_cell(self, row: int) -> Cell:
        query = self._queries.all[row]
        state = state_of(self._queries, query)
        tags = " ".join(dict.fromkeys(finding.tag for finding in self._findings(row)))
        detail = " · ".join(filter(None, (name_of(query), state, tags)))
        role = Role.CRITICAL if state == "failed" else Role.MUTED
        return TitledCell(headline_of(query) or name_of(query), detail, role)

    def _findings(self, row: int) -> list[Finding]:
        query = self._queries.all[row]
        return self._findings_by_query.get((type(query), query.id), [])

    @cached_property
    def _findings_by_query(self) -> dict[tuple[type[Query], int], list[Finding]]:
        """Worst band first."""
        run = self._analysis.run
        found: dict[tuple[type[Query], int], list[Finding]] = {}
        for finding in self._analysis.findings:
            rows = (row for each in finding.stage_ids for row in run.stage_rows_by_id.get(each, ()))
            owners = (self._queries.of_stage(run.stages[row]) for row in rows)
            for key in {(type(q), q.id) for q in (finding.observation.execution, *owners) if q}:
                found.setdefault(key, []).append(finding)
        return found

    @cached_property
    def _texts(self) -> list[str]:
        return [
            " ".join(
                (
                    name_of(query),
                    description_of(query),
                    state_of(self._queries, query) or "",
                    *(finding.tag for finding in self._findings(row)),
                )
            ).casefold()
            for row, query in enumerate(self._queries.all)
        ]

    def _filter(self) -> None:
        """A query must match every word. A number alone matches an id, and nothing else."""
        queries, words = self._queries, self.search.words
        matches = np.ones(len(queries.all), np.bool_)
        if self._time_range:
            matches &= queries.overlapping(*self._time_range)
        if len(words) == 1 and words[0].isdecimal():
            matches &= np.array([str(query.id) == words[0] for query in queries.all], np.bool_)
        else:
            for word in words:
                matches &= np.array([word in text for text in self._texts], np.bool_)
        self.model.show_only(np.flatnonzero(matches))

    def _pick_first(self) -> None:
        if self.model.rowCount():
            self._pick(0)
            self.table.setFocus()

    def _pick(self, row: int) -> None:
        self.picked.emit(self._queries.all[self.model.source_row(row)])

    def _show_rows(self) -> None:
        shown, job_count = self.model.rowCount(), len(self._queries.loose_jobs)
        query_count = len(self._queries.all) - job_count
        total = joined(
            counted(query_count, "query", "queries") if query_count else None,
            counted(job_count, "other job" if query_count else "job") if job_count else None,
        )
        whole = len(self._queries.all)
        self._count.setText(total if shown == whole else f"{shown:,} of {whole:,}")
        self._empty.setText(
            "Nothing matches." if self.search.words else "Nothing ran in the selected time."
        )
        self.table.setVisible(shown > 0)
        self._empty.setVisible(shown == 0)
        self.table.mark_row(self.model.row_of(self._marked))
        self.table.scrollToTop()
