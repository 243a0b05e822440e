"""Opens a tag's reference page, which ships with Sparksleuth."""

import re

from PySide6.QtWidgets import QWidget

from sparksleuth.analysis.findings import Finding
from sparksleuth.detectors.contract import FindingType
from sparksleuth_app.run.wording import tag_of
from sparksleuth_app.widgets.buttons import LinkButton
from sparksleuth_app.widgets.help_dialog import HelpDialog
from sparksleuth_app.widgets.tag import Tag, TagButton
from sparksleuth_resources import reference_page

_ANCHOR = re.compile(r'^<a id="([^"]+)"></a>\s+(?=#+ (.+))', re.MULTILINE)


class ReferenceDialog(HelpDialog):
    def __init__(self, parent: QWidget, tag: str, anchor: str | None) -> None:
        page = reference_page(tag).read_text(encoding="utf-8")
        super().__init__(parent, f"Reference: {tag}", _ANCHOR.sub("\n", page))
        self.show()
        headings = dict(_ANCHOR.findall(page))
        if heading := headings.get((anchor or "").removeprefix("#")):
            self.scroll_to(heading.replace("`", ""))


def show_reference(source: QWidget, kind: FindingType, anchor: str | None = None) -> None:
    """One page at a time, beside a run that stays usable."""
    window = source.window()
    for earlier in window.findChildren(ReferenceDialog):
        earlier.close()
    ReferenceDialog(window, kind.tag, anchor or kind.doc_anchor)


def anchor_of(finding: Finding) -> str | None:
    return finding.detector.anchor_of(finding.kind)


def reference_link(kind: FindingType, anchor: str | None = None) -> LinkButton:
    link: LinkButton = LinkButton("Learn more", lambda: show_reference(link, kind, anchor))
    link.setAccessibleName(f"Learn more about {kind.name}")
    return link


def reference_tag(
    kind: FindingType, tag: Tag, anchor: str | None = None, *, aligned: bool = False
) -> TagButton:
    button = TagButton(tag, f"Learn more about {kind.name}", aligned=aligned)
    button.clicked.connect(lambda: show_reference(button, kind, anchor))
    return button


def finding_tag(finding: Finding, *, aligned: bool = False) -> TagButton:
    return reference_tag(finding.kind, tag_of(finding), anchor_of(finding), aligned=aligned)
