"""One node in the inspector."""

from PySide6.QtWidgets import QLayout

from sparksleuth_app.inspector.parts import Details
from sparksleuth_app.run.open_run import OpenRun


def node_details(run: OpenRun, execution_id: int, node_index: int) -> Details:
    return Details("Node", list[QLayout | None]())
