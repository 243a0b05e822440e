"""Takes the names of both runs' machines, applications and people out of a comparison."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import count

from sparksleuth.model.run import Run
from sparksleuth.report.comparison_schema import ComparisonReport, ConfDifferenceRow
from sparksleuth.report.pseudonyms import USER, Pseudonyms
from sparksleuth.report.redaction import USER_KEY, rewritten, texts_of

_STAND_IN = re.compile(r"(host|app)-(\d{1,6})(?!\d)")


def redact_comparison(report: ComparisonReport, baseline: Run, candidate: Run) -> ComparisonReport:
    # The pairs are most of a large report, and hold no text of the log but their labels.
    pairs, report = report.stage_pairs, report.model_copy(update={"stage_pairs": []})
    labels = {("stageLabel", pair.stage_label) for pair in pairs}
    names = _JointNames(baseline, candidate, [*texts_of(report), *labels])

    def without_identity(row: ConfDifferenceRow) -> ConfDifferenceRow:
        """The whole value of these is a name, which nothing in the value shows."""
        if row.key == "spark.app.name":
            before, after = (run.app.id or "app-0" for run in (baseline, candidate))
        elif USER_KEY.search(row.key):
            before = after = USER
        else:
            return row
        return ConfDifferenceRow(
            key=row.key, baseline=row.baseline and before, candidate=row.candidate and after
        )

    checks = report.comparability
    differences = [without_identity(row) for row in checks.conf.differences]
    conf = checks.conf.model_copy(update={"differences": differences})
    report = report.model_copy(update={"comparability": checks.model_copy(update={"conf": conf})})
    report = rewritten(report, lambda _key, text: names.apply(text))
    pairs = [row.model_copy(update={"stage_label": names.apply(row.stage_label)}) for row in pairs]
    return report.model_copy(update={"stage_pairs": pairs})


class _JointNames:
    """The candidate's stand-ins are those of its own report. The baseline's take later numbers."""

    def __init__(self, baseline: Run, candidate: Run, texts: Iterable[tuple[str, str]]) -> None:
        both = replace(candidate, hosts=baseline.hosts | candidate.hosts)
        self._joint = Pseudonyms(both, [*texts, *_identifying(baseline)])
        own = Pseudonyms(candidate, ())
        self._renumbered: dict[str, str] = {}
        for _, text in _identifying(candidate):
            joint, alone = (_STAND_IN.finditer(names.apply(text)) for names in (self._joint, own))
            self._renumbered.update((a[0], b[0]) for a, b in zip(joint, alone, strict=False))
        self._taken = {*self._renumbered.values(), *(h.partition(".")[0] for h in both.hosts)}

    def apply(self, text: str) -> str:
        applied = self._joint.apply(text)
        return text if applied == text else _STAND_IN.sub(self._renumber, applied)

    def _renumber(self, match: re.Match[str]) -> str:
        if match[0] not in self._renumbered:
            numbered = (f"{match[1]}-{number}" for number in count(1))
            self._renumbered[match[0]] = next(each for each in numbered if each not in self._taken)
            self._taken.add(self._renumbered[match[0]])
        return self._renumbered[match[0]]


def _identifying(run: Run) -> Iterator[tuple[str, str]]:
    modified = (execution.modified_properties for execution in run.executions)
    for properties in filter(None, (run.spark_properties, *modified)):
        yield from properties.values.items()
    yield from (("host", host) for host in run.hosts)
    yield "spark.app.id", run.app.id or ""
