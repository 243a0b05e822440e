"""A window of read-only text."""

from collections.abc import Iterator

from PySide6.QtCore import Qt
from PySide6.QtGui import QTextBlock, QTextCursor, QTextDocument, QTextFrameFormat, QTextTable
from PySide6.QtWidgets import QDialog, QTextBrowser, QWidget

from sparksleuth_app.theme.colors import Role
from sparksleuth_app.widgets.buttons import push_button
from sparksleuth_app.widgets.layout import STRETCH, column, row
from sparksleuth_app.widgets.surfaces import rule, slim_scroll_bars

_MARGIN_PX = 24
_HEADING_GAP_PX = 22
_ROOM_BELOW_SHARE = 0.6


class HelpDialog(QDialog):
    """Shows Markdown that ships with Sparksleuth. Never give it text from a log."""

    def __init__(self, parent: QWidget, title: str, markdown: str) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(760, 620)
        self.browser = browser = QTextBrowser(openExternalLinks=True)
        browser.setAccessibleName(title)
        browser.setMarkdown(markdown)
        browser.document().setDocumentMargin(_MARGIN_PX)
        _space_out(browser)
        slim_scroll_bars(browser)
        buttons = row(STRETCH, push_button("Close", self.accept), margins=(16, 12, 16, 12))
        self.setLayout(column(browser, rule(), buttons, spacing=0))

    def scroll_to(self, heading: str) -> None:
        """Call it once the dialog is shown, and so has its width."""
        document = self.browser.document()
        for block in _blocks(document):
            if block.blockFormat().headingLevel() > 1 and block.text() == heading:
                # Room below the text lets a page's last section reach the top too.
                frame_format = document.rootFrame().frameFormat()
                frame_format.setBottomMargin(self.height() * _ROOM_BELOW_SHARE)
                document.rootFrame().setFrameFormat(frame_format)
                top_px = document.documentLayout().blockBoundingRect(block).top()
                # Asking for the size finishes the layout, which sets the scroll bar's range.
                document.documentLayout().documentSize()
                self.browser.verticalScrollBar().setValue(round(top_px) - _HEADING_GAP_PX)
                return


def _blocks(document: QTextDocument) -> Iterator[QTextBlock]:
    block = document.begin()
    while block.isValid():
        yield block
        block = block.next()


def _space_out(browser: QTextBrowser) -> None:
    # Qt applies no style sheet to Markdown.
    for block in _blocks(browser.document()):
        block_format = block.blockFormat()
        if block_format.headingLevel() and block.position():
            block_format.setTopMargin(_HEADING_GAP_PX)
            block_format.setBottomMargin(4)
        block_format.setNonBreakableLines(False)
        QTextCursor(block).setBlockFormat(block_format)
    for frame in browser.document().rootFrame().childFrames():
        if isinstance(frame, QTextTable):
            table_format = frame.format()
            table_format.setTopMargin(8)
            table_format.setBottomMargin(8)
            table_format.setCellPadding(6)
            table_format.setBorderCollapse(True)
            table_format.setBorderStyle(QTextFrameFormat.BorderStyle.BorderStyle_Solid)
            table_format.setBorderBrush(Role.BORDER.color)
            frame.setFormat(table_format)
