"""A window of read-only text."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QWidget

from sparksleuth_app.widgets.buttons import push_button
from sparksleuth_app.widgets.layout import STRETCH, column, row
from sparksleuth_app.widgets.markdown import MarkdownView
from sparksleuth_app.widgets.surfaces import rule

_MARGIN_PX = 24


class HelpDialog(QDialog):
    """Shows Markdown that ships with Sparksleuth. Never give it text from a log."""

    def __init__(self, parent: QWidget, title: str, markdown: str) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(760, 620)
        self.browser = MarkdownView(title, _MARGIN_PX)
        self.browser.show_markdown(markdown)
        buttons = row(STRETCH, push_button("Close", self.accept), margins=(16, 12, 16, 12))
        self.setLayout(column(self.browser, rule(), buttons, spacing=0))
