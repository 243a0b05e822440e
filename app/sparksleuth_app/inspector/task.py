"""One task in the inspector."""

from PySide6.QtWidgets import QLayout

from sparksleuth_app.inspector.parts import Details
from sparksleuth_app.run.open_run import OpenRun


def task_details(run: OpenRun, task_row: int) -> Details:
    return Details("Task", list[QLayout | None]())
