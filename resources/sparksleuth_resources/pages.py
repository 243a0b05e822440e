"""The reference pages, and the anchors that lead into them.

An anchor is a page's file name without `.md`, an `<a id>` above a heading, or a link as the pages
write it (`joins.md#broadcasting`), so that they also work in a repository browser.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

from sparksleuth_resources import REFERENCE_FOLDER

# In reading order. Every other file explains the tag that it is named after.
_GUIDES = (
    "intro",
    "spark-architecture",
    "memory-model",
    "partitioning",
    "joins",
    "shuffle",
    "data-formats",
    "table-formats",
    "caching",
    "pyspark",
    "aqe",
    "cluster-config",
    "anti-patterns",
    "metrics",
    "config",
)
_PAGE_BY_PREFIX = {"metric-": "metrics", "config-": "config"}
# Fenced code is matched only to pass over its comments, which look like headings.
_HEADING = re.compile(
    r'^```[\s\S]*?^```|^(?:<a id="(?P<id>[^"]+)"></a>\n)?(?P<marks>#+) (?P<title>.+)\n',
    re.MULTILINE,
)


@dataclass(frozen=True)
class Section:
    """A heading, and the Markdown up to the next heading of any level."""

    level: int
    title: str
    fragment: str
    """Its name in a link; unique in its page."""
    anchor: str | None
    body: str


@dataclass(frozen=True)
class Page:
    name: str
    tag: str | None
    """`None` for a guide."""
    sections: tuple[Section, ...]

    @property
    def anchor(self) -> str:
        return self.sections[0].anchor or self.name

    @property
    def title(self) -> str:
        return self.sections[0].title

    @property
    def content(self) -> str:
        """Markdown, with no HTML."""
        return "".join(f"{'#' * part.level} {part.title}\n{part.body}" for part in self.sections)


@dataclass(frozen=True)
class Place:
    page: Page
    section_index: int = 0

    @property
    def section(self) -> Section:
        return self.page.sections[self.section_index]

    @property
    def trail(self) -> list[str]:
        """The headings from the page's title down to this one."""
        above = {part.level: part.title for part in self.page.sections[: self.section_index + 1]}
        return [title for level, title in sorted(above.items()) if level <= self.section.level]


@cache
def list_pages() -> tuple[Page, ...]:
    """The guides in reading order, then the tags' pages by title."""
    names = {file.stem for file in REFERENCE_FOLDER.glob("*.md")}
    tag_pages = [_read(name, name.upper()) for name in names.difference(_GUIDES)]
    tag_pages.sort(key=lambda page: page.title.casefold())
    return (*(_read(name, None) for name in _GUIDES), *tag_pages)


def resolve(anchor: str) -> Place | None:
    """A leading `#` is optional. Any `metric-…` or `config-…` leads at least to its page."""
    anchor = anchor.removeprefix("#")
    prefix = anchor[: anchor.find("-") + 1]
    return _places().get(anchor) or _places().get(_PAGE_BY_PREFIX.get(prefix, ""))


def finding_entry(tag: str, name: str = "") -> Place | None:
    """The tag's page; at the heading `name`, where several types of finding share the page."""
    file_name = f"{tag.lower()}.md"
    place = resolve(f"{file_name}#{_fragment_of(name)}") or resolve(file_name)
    return place if place and place.page.tag else None


@cache
def _places() -> Mapping[str, Place]:
    places: dict[str, Place] = {}
    for page in list_pages():
        places[page.name] = places[f"{page.name}.md"] = Place(page)
        for index, section in enumerate(page.sections):
            places[f"{page.name}.md#{section.fragment}"] = Place(page, index)
            if section.anchor:
                places[section.anchor] = Place(page, index)
    return places


def _read(name: str, tag: str | None) -> Page:
    text = (REFERENCE_FOLDER / f"{name}.md").read_text(encoding="utf-8")
    headings = [match for match in _HEADING.finditer(text) if match["title"]]
    ends = [*(heading.start() for heading in headings[1:]), len(text)]
    stems = [_fragment_of(heading["title"]) for heading in headings]
    sections = []
    for index, (heading, end, stem) in enumerate(zip(headings, ends, stems, strict=True)):
        repeats = stems[:index].count(stem)
        fragment = f"{stem}-{repeats}" if repeats else stem
        body = text[heading.end() : end]
        sections.append(
            Section(len(heading["marks"]), heading["title"], fragment, heading["id"], body)
        )
    return Page(name, tag, tuple(sections))


def _fragment_of(title: str) -> str:
    return re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")
