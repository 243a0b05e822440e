"""Builds a page, and loads its code, when it is first shown."""

from PySide6.QtWidgets import QWidget

from sparksleuth.analysis.analysis import Analysis
from sparksleuth_app.run.open_run import OpenRun
from sparksleuth_app.run.selection import Page

WIDE_PAGES = (Page.QUERIES, Page.WHAT_IF)
"""These need the inspector's room, and share it only when the user asks."""


def count_of(analysis: Analysis, page: Page) -> int | None:
    run = analysis.run
    return {
        Page.FINDINGS: sum(finding.is_actionable for finding in analysis.findings),
        Page.STAGES: len(run.stages),
        Page.QUERIES: len(run.executions),
        Page.EXECUTORS: len(run.executors),
    }.get(page)


def build_page(run: OpenRun, page: Page) -> QWidget:
    """Any but Findings, which is built in steps while the run opens."""
    match page:
        case Page.REPORT:
            from sparksleuth_app.report.page import ReportPage

            return ReportPage(run)
        case Page.TIMELINE:
            from sparksleuth_app.timeline.page import TimelinePage

            return TimelinePage(run)
        case Page.STAGES:
            from sparksleuth_app.stages.page import StagesPage

            return StagesPage(run)
        case Page.QUERIES:
            from sparksleuth_app.queries.page import QueriesPage

            return QueriesPage(run)
        case Page.EXECUTORS:
            from sparksleuth_app.executors.page import ExecutorsPage

            return ExecutorsPage(run)
        case Page.ENVIRONMENT:
            from sparksleuth_app.environment.page import EnvironmentPage

            return EnvironmentPage(run)
        case _:
            from sparksleuth_app.what_if.page import what_if_page

            return what_if_page(run.analysis, run.selection)
