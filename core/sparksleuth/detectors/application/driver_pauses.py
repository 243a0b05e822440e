"""Names the code on either side of the driver's pauses between queries."""

import re
from bisect import bisect_left, bisect_right
from typing import NamedTuple

from sparksleuth.impact.spans import Spans
from sparksleuth.model.run import Run
from sparksleuth.model.units import first_line, shorten

_SITE_CHARACTERS = 60
# PySpark's calls reach the JVM by reflection, and some jobs start on a pool's thread.
_NOT_USER_CODE = re.compile(
    r" at (?:\w*Accessor\w*\.java|<unknown>|CompletableFuture|FutureTask|ThreadPoolExecutor).*"
)
_DIRECTORY = re.compile(r"(?<= at )\S*/")


class Action(NamedTuple):
    """A query, or a stage outside any."""

    start_ms: int
    end_ms: int
    name: str
    call_site: str
    has_output: bool = False

    def __str__(self) -> str:
        return f"{self.call_site} ({self.name})" if self.call_site else self.name


class Pauses(NamedTuple):
    """All those between the same two call sites, with the actions around the longest."""

    before: Action | None
    after: Action | None
    repeats: int
    total_ms: int


def longest_pauses(run: Run, spans: Spans) -> Pauses:
    by_start = sorted(_actions(run))
    by_end = sorted(by_start, key=lambda action: action.end_ms)
    starts_ms, ends_ms = [a.start_ms for a in by_start], [a.end_ms for a in by_end]
    alike: dict[tuple[str | None, str | None], Pauses] = {}
    windows = zip(spans.starts_ms.tolist(), spans.ends_ms.tolist(), strict=True)
    for from_ms, to_ms in sorted(windows, key=lambda window: window[0] - window[1]):
        ended, begun = bisect_right(ends_ms, from_ms), bisect_left(starts_ms, to_ms)
        before = by_end[ended - 1] if ended else None
        after = by_start[begun] if begun < len(by_start) else None
        key = before.call_site if before else None, after.call_site if after else None
        known = alike.get(key) or Pauses(before, after, 0, 0)
        total_ms = known.total_ms + to_ms - from_ms
        alike[key] = Pauses(known.before, known.after, known.repeats + 1, total_ms)
    return max(alike.values(), key=lambda pauses: pauses.total_ms)


def short_call_site(text: str | None) -> str:
    site = _DIRECTORY.sub("", first_line((text or "").strip())[: 10 * _SITE_CHARACTERS])
    return shorten(_NOT_USER_CODE.sub("", site), _SITE_CHARACTERS)


def _actions(run: Run) -> list[Action]:
    texts = {query.description for query in run.executions} | {stage.name for stage in run.stages}
    sites = {text: short_call_site(text) for text in texts}
    actions = [
        Action(q.start_ms, q.end_ms or q.start_ms, f"query {q.id}", sites[q.description])
        for q in run.executions
        if q.start_ms
    ]
    return actions + [
        Action(
            s.submitted_ms,
            s.completed_ms,
            f"stage {s.id}",
            sites[s.name],
            bool(s.totals.output_bytes),
        )
        for s in run.stages
        if s.submitted_ms and s.completed_ms and run.execution_of(s) is None
    ]
