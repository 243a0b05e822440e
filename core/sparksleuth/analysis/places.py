"""Where a step or a part of the run lies, by the user's line, tables and operator."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from sparksleuth.advice.place import FixPlace
from sparksleuth.analysis.findings import Finding
from sparksleuth.facts import RunFacts
from sparksleuth.failures.operators import failing_operator
from sparksleuth.metrics.stage_statistics import StageStats
from sparksleuth.model.plans import Execution, PlanNode
from sparksleuth.model.stages import Stage
from sparksleuth.model.tasks import Floats
from sparksleuth.plans.rows import descend, main_table_under
from sparksleuth.plans.scans import relation_of
from sparksleuth.plans.stage_labels import keys_phrase, most_telling, runs_python_rdd, target_label
from sparksleuth.profile.activities import Activity
from sparksleuth.profile.code.locations import Certainty, CodeLocation
from sparksleuth.profile.driver_pauses import Pause, longest_pauses
from sparksleuth.profile.operator_labels import operator_label
from sparksleuth.profile.operator_work import stands_for_write
from sparksleuth.profile.parts import Part
from sparksleuth.rules.error_advice import lines_of
from sparksleuth.spark.operators import CACHE_SCAN, EXCHANGE, FEEDING, SCAN, Kind
from sparksleuth.text.phrases import first_within
from sparksleuth.text.units import first_line, shorten
from sparksleuth.traces.chain import ErrorChain

_MOST_LINES = 3
_LEAST_WAIT_SHARE = 0.2
# The stages of a loop share their line, so a few of them tell it.
_STAGES_LOCATED = 50
_NAME_CHARACTERS = 60
_MOST_NAME_WORDS = 12
_NOUNS: dict[Kind | str, str] = {
    SCAN: "scan",
    CACHE_SCAN: "cache",
    "Generate": "explode",
    "Project": "projection",
    Kind.FILTER: "filter",
    Kind.JOIN: "join",
    Kind.AGGREGATE: "aggregate",
    Kind.WINDOW: "window",
    Kind.SORT: "sort",
}


class Place(Struct, frozen=True, eq=False):
    """It points at one thing at most. An operator has both `query` and `node`."""

    text: str
    location: CodeLocation | None = None
    query: Execution | None = None
    node: PlanNode | None = None
    stage_row: int | None = None
    setting: str | None = None
    executor_id: str | None = None


def joined_places(places: Sequence[Place]) -> str:
    return " · ".join(place.text for place in places) or "The whole run"


class Site(NamedTuple):
    """The stages of a fault or a part, the leading one first, and its main operator."""

    facts: RunFacts
    stages: Sequence[StageStats]
    query: Execution | None
    node: PlanNode | None
    error: ErrorChain | None = None

    @property
    def places(self) -> Iterator[Place]:
        facts, stages, query, node, _ = self
        yield from map(_line_place, self._locations)
        if query and (name := facts.locations.job_name_of(query)):
            yield Place(_name(name, "the query"), query=query)
        if query and node:
            label = _name(operator_label(facts.writes, query, node), node.operator)
            yield Place(label, query=query, node=node)
        elif query and not stages:
            yield Place(f"query {query.id}", query=query)
        if stages:
            others = f" and {len(stages) - 1:,} more" if stages[1:] else ""
            label = "" if node else f" ({_name(facts.label(stages[0]), 'unnamed')})"
            yield Place(f"stage {stages[0].id}{label}{others}", stage_row=stages[0].row)

    @property
    def table(self) -> str | None:
        """That most of its rows come from."""
        query = self.query
        top = self.node or (query.plan.node(0) if query and query.plan else None)
        return main_table_under(query, top) if query and top else None

    @property
    def names(self) -> Iterator[str]:
        """For what it does, as noun phrases, from the most telling to the shortest."""
        if self.query and self.node:
            yield from _operator_names(self.facts, self.query, self.node)
        if not self.stages:
            yield "a query"
            return
        noun, locations = "work" if self.stages[1:] else "stage", self._locations
        if not self.node and all(runs_python_rdd(stats.stage) for stats in self.stages):
            noun = "Python code"
        if [each.certainty for each in locations] == [Certainty.LOGGED]:
            yield f"the {noun} at {locations[0].text}"
        label = self.facts.label(self.stages[0])
        yield f"the work of “{label}”" if self.stages[1:] else f"the stage “{label}”"
        yield (
            f"the work of {len(self.stages):,} stages"
            if self.stages[1:]
            else f"stage {self.stages[0].id}"
        )

    @property
    def _locations(self) -> list[CodeLocation]:
        """The line that raised the error or built the operator, and those of the actions."""
        locations, found = self.facts.locations, list[CodeLocation | None]()
        if self.error:
            place = FixPlace(self.facts, self.stages[0] if self.stages else None, self.query)
            found += lines_of(place, self.error)
        own = locations.of_node(self.query, self.node) if self.query and self.node else None
        if own and not found:
            return [own]
        found += (own, locations.of_query(self.query) if self.query else None)
        found += (locations.of_stage(stats.stage) for stats in self.stages[:_STAGES_LOCATED])
        return [*{(each.file, each.line): each for each in found if each}.values()][:_MOST_LINES]


def site_of_fault(facts: RunFacts, findings: Sequence[Finding]) -> Site:
    """The leading finding comes first."""
    lead = findings[0].observation
    ids = dict.fromkeys(stage_id for finding in findings for stage_id in finding.stage_ids)
    stages = [facts.primary_by_id[each] for each in ids if each in facts.primary_by_id]
    if lead.stats:
        stages = [lead.stats, *(stats for stats in stages if stats.id != lead.stats.id)]
    elif not findings[0].is_failure:
        stages.sort(key=lambda stats: -stats.task_time_ms)
    if lead.execution:
        nodes = [last for node in lead.nodes for *_, last in [descend(node)]]
        node = most_telling(nodes) or next(iter(nodes), None)
        node = node and (_join_above(lead.execution, node) or node)
        return Site(facts, stages, lead.execution, node, lead.error)
    query = facts.run.execution_of(stages[0].stage) if stages else None
    if findings[0].is_failure:
        node = (
            failing_operator(facts.run, stages[0].stage, lead.error)
            if query and lead.error
            else None
        )
    else:
        node = most_telling(facts.run.plan_nodes_of(stages[0].stage)) if query else None
    return Site(facts, stages, query, node, lead.error)


def _join_above(query: Execution, node: PlanNode) -> PlanNode | None:
    """The user wrote the join, and not the exchange that feeds it."""
    if node.kind is not Kind.EXCHANGE or query.plan is None:
        return None
    above = next((each for each in query.plan.ancestors(node) if each.kind not in FEEDING), None)
    return above if above and above.kind is Kind.JOIN else None


def site_of_part(facts: RunFacts, part: Part) -> Site:
    stages = [facts.stage_stats[row] for row in part.stage_rows]
    return Site(facts, stages, part.query, part.node)


def places_of_part(facts: RunFacts, part: Part) -> Iterator[Place]:
    run_time = facts.profile.run_time
    if part.kind is Activity.DRIVER_CODE:
        pauses = longest_pauses(facts.run, run_time.idle_spans[Activity.DRIVER_CODE])
        yield from _pause_places(facts, pauses.longest)
    elif isinstance(part.kind, Activity) and part.kind in run_time.waits_ms:
        yield from _wait_places(facts, run_time.waits_ms[part.kind], part.run_ms)
    else:
        yield from site_of_part(facts, part).places


def _wait_places(facts: RunFacts, waits_ms: Floats, whole_ms: float) -> Iterator[Place]:
    """The lines and the query that hold a good share of some time with no task running."""
    profile, least_ms = facts.profile, _LEAST_WAIT_SHARE * whole_ms
    lines = [(waits_ms[list(line.action_places)].sum(), line.location) for line in profile.lines]
    lines.sort(key=lambda line: -line[0])
    yield from (_line_place(location) for ms, location in lines[:_MOST_LINES] if ms >= least_ms)
    if waits_ms.max(initial=0) >= least_ms:
        query = profile.actions.all[int(waits_ms.argmax())]
        if isinstance(query, Execution):
            yield Place(f"query {query.id}", query=query)


def places_beside(facts: RunFacts, finding: Finding) -> Iterator[Place]:
    """What a finding names besides its stages and operators."""
    subject = finding.subject
    if pause := finding.observation.pause:
        yield from _pause_places(facts, pause)
    if subject.executor_id:
        name = _name(subject.executor_id, "unnamed")
        yield Place(f"executor {name}", executor_id=subject.executor_id)
    elif subject.host:
        yield Place(f"host {_name(subject.host, 'unnamed')}")
    if subject.setting:
        yield Place(subject.setting, setting=subject.setting)


def _pause_places(facts: RunFacts, pause: Pause) -> Iterator[Place]:
    before, after = (_work_place(facts, work) if work else None for work in pause)
    if before and after and before.text == after.text:
        yield replace(before, text=f"between the calls at {before.text}")
        return
    for word, place in (("after", before), ("before", after)):
        if place:
            yield replace(place, text=f"{word} {place.text}")


def _work_place(facts: RunFacts, work: Execution | Stage) -> Place:
    if isinstance(work, Stage):
        location = facts.locations.of_stage(work)
        place = Place(f"stage {work.id}", stage_row=work.row)
    else:
        location, place = facts.locations.of_query(work), Place(f"query {work.id}", query=work)
    return _line_place(location) if location else place


def _line_place(location: CodeLocation) -> Place:
    candidates = (location, *location.other_candidates)
    text = " or ".join(_name(each.text, f"line {each.line}") for each in candidates)
    if location.certainty is Certainty.LIKELY:
        text += " (likely)"
    return Place(text, location=location)


def _name(text: str, otherwise: str) -> str:
    """A name from the log, short enough for a list of places."""
    return first_within(_MOST_NAME_WORDS, shorten(first_line(text), _NAME_CHARACTERS), otherwise)


def _operator_names(facts: RunFacts, query: Execution, node: PlanNode) -> Iterator[str]:
    label = operator_label(facts.writes, query, node)
    if relation := relation_of(node):
        yield f"the scan of {relation.name}"
    elif node.kind is Kind.JOIN:
        tables = [main_table_under(query, side) for side in node.children[:2]]
        if len(tables) == 2 and all(tables):
            left, right = tables
            yield f"the self-join of {left}" if left == right else f"the join of {left} and {right}"
    elif node.kind is Kind.WRITE or stands_for_write(node):
        writes = facts.writes.of(query) or facts.writes.under_root_of(query)
        yield from (f"the write of {target_label(w.target)}" for w in writes[:1] if w.target)
        yield "the write"
    elif node.operator == EXCHANGE:
        yield f"the {label[0].lower()}{label[1:]}"
    elif node.kind is Kind.PYTHON:
        yield f"the call to {label}" if "," in label or " " not in label else f"the {label}"
    noun = _NOUNS.get(node.kind) or _NOUNS.get(node.operator, node.operator)
    if keys := keys_phrase(node):
        yield f"the {noun} {keys}"
    elif table := main_table_under(query, node):
        yield f"the {noun} {'of' if node.operator == CACHE_SCAN else 'over'} {table}"
    yield f"the {noun}"
