"""One executor in the inspector."""

from PySide6.QtWidgets import QLayout

from sparksleuth_app.inspector.parts import Details
from sparksleuth_app.run.open_run import OpenRun


def executor_details(run: OpenRun, executor_id: str) -> Details:
    return Details("Executor", list[QLayout | None]())
