"""A window of read-only text."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QTextCursor
from PySide6.QtWidgets import QDialog, QTextBrowser, QWidget

from sparksleuth_app.widgets.buttons import push_button
from sparksleuth_app.widgets.layout import STRETCH, column, row
from sparksleuth_app.widgets.surfaces import rule, slim_scroll_bars


class HelpDialog(QDialog):
    """Shows Markdown that ships with Sparksleuth. Never give it text from a log."""

    def __init__(self, parent: QWidget, title: str, markdown: str) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(700, 600)
        browser = QTextBrowser()
        browser.setAccessibleName(title)
        browser.setMarkdown(markdown)
        browser.document().setDocumentMargin(24)
        _space_out(browser)
        slim_scroll_bars(browser)
        buttons = row(STRETCH, push_button("Close", self.accept), margins=(16, 12, 16, 12))
        self.setLayout(column(browser, rule(), buttons, spacing=0))


def _space_out(browser: QTextBrowser) -> None:
    # Qt applies no style sheet to Markdown.
    block = browser.document().begin()
    while block.isValid():
        block_format = block.blockFormat()
        if block_format.headingLevel():
            block_format.setTopMargin(22)
            block_format.setBottomMargin(4)
        QTextCursor(block).setBlockFormat(block_format)
        block = block.next()
