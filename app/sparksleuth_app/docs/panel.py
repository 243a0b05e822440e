"""The dock that shows the reference pages."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDockWidget, QMainWindow, QTextBrowser

from sparksleuth_resources import WHERE_IS_MY_LOG, reference_page


def show_docs(window: QMainWindow, anchor: str | None = None) -> None:
    """Opens the window's one docs panel, at `anchor` if one is given."""
    browser = window.findChild(QTextBrowser, "docs")
    if browser is None:
        browser = QTextBrowser(openLinks=False)
        browser.setObjectName("docs")
        dock = QDockWidget("Docs", window)
        dock.setWidget(browser)
        window.addDockWidget(Qt.DockWidgetArea.RightDockWidgetArea, dock)
    pages = [page.read_text("utf-8") for page in reference_page("skew").parent.iterdir()]
    mark = f'id="{(anchor or "").removeprefix("#")}"'
    browser.setMarkdown(next((p for p in pages if mark in p), WHERE_IS_MY_LOG.read_text("utf-8")))
    if parent := browser.parentWidget():
        parent.show()
