"""Finds the tables, joins and unions that several queries compute from the same data."""

from collections.abc import Hashable, Iterator, Sequence
from typing import Literal

from msgspec import Struct

from sparksleuth.facts import RunFacts
from sparksleuth.model.plans import Execution, PlanNode
from sparksleuth.plans.identity import Level, identity
from sparksleuth.plans.loops import describes_batch
from sparksleuth.plans.scans import (
    Relation,
    is_added_by_spark,
    location_of,
    relation_of,
    scan_filters_of,
)
from sparksleuth.rules.plan.index import NodePlace, index_of
from sparksleuth.spark.operators import (
    BROADCAST_EXCHANGE,
    CACHE_SCAN,
    EXCHANGE,
    FILE_BYTES_READ,
    REUSES,
    SCAN,
    WRAPPERS,
    is_join,
)

_LIMITS = ("CollectLimit", "LocalLimit")
# Queries differ in these around one shared DataFrame, as Spark prunes and pushes down for each.
_INCIDENTAL = WRAPPERS | REUSES | {"Project", "Filter", "Sort", EXCHANGE, BROADCAST_EXCHANGE}


class Read(Struct, frozen=True):
    scan: NodePlace
    relation: Relation
    size_bytes: int
    data: Hashable
    """Equal for two reads of the same files."""


class Use(Struct, frozen=True):
    """One query's computation of something."""

    top: NodePlace
    reads: list[Read]


class Reuse(Struct, frozen=True):
    operator: Literal["join", "union"] | None
    """`None` for a table."""
    uses: list[Use]

    @property
    def relations(self) -> list[Relation]:
        return sorted({read.relation for read in self.uses[0].reads})

    @property
    def size_bytes(self) -> int:
        return sum(read.size_bytes for use in self.uses for read in use.reads)


def find_reuse(facts: RunFacts, min_executions: float) -> Iterator[Reuse]:
    """A table is given only for the queries in which no shared join or union covers it."""
    reads = _shared(list(_reads(facts)), min_executions)
    covered: set[tuple[int, Relation]] = set()
    for reuse in _composites(facts, reads, min_executions):
        covered.update((r.scan.execution.id, r.relation) for use in reuse.uses for r in use.reads)
        yield reuse
    left = [read for read in reads if (read.scan.execution.id, read.relation) not in covered]
    tables: dict[Relation, dict[int, Use]] = {}
    for read in _shared(left, min_executions):
        uses = tables.setdefault(read.relation, {})
        uses.setdefault(read.scan.execution.id, Use(read.scan, [])).reads.append(read)
    for uses in tables.values():
        yield Reuse(None, list(uses.values()))


def _reads(facts: RunFacts) -> Iterator[Read]:
    for scan in index_of(facts).scans_in(lambda query: not describes_batch(query.description)):
        if not _has_run(scan):
            continue
        relation = relation_of(scan.node)
        if relation is None or relation.hides_its_files or _is_cached_or_peeked(scan):
            continue
        size_bytes = scan.metric(FILE_BYTES_READ)
        # Other partitions, or a table that was written in between, are other data.
        partitions = [
            identity(found, Level.EQUAL_LITERALS)
            for found in scan_filters_of(scan.node, "PartitionFilters") or ()
            if not is_added_by_spark(found)
        ]
        data = (relation, location_of(scan.node), size_bytes, *partitions)
        yield Read(scan, relation, size_bytes or 0, data)


def _has_run(scan: NodePlace) -> bool:
    """True also where the log has no metrics to tell."""
    execution, ids = scan.execution, scan.node.accumulator_ids
    if not (ids and execution.accumulator_stage_ids):
        return True
    return any(n in execution.accumulator_stage_ids or n in execution.driver_values for n in ids)


def _is_cached_or_peeked(scan: NodePlace) -> bool:
    """A limit right above a scan, as in `show()`, stops it after a few rows."""
    streams_rows = True
    for node in scan.ancestors():
        operator = node.operator
        if operator == CACHE_SCAN or (streams_rows and operator in _LIMITS):
            return True
        streams_rows = streams_rows and (operator in WRAPPERS or operator in ("Project", "Filter"))
    return False


def _shared(reads: Sequence[Read], min_executions: float) -> list[Read]:
    readers: dict[Hashable, set[int]] = {}
    for read in reads:
        readers.setdefault(read.data, set()).add(read.scan.execution.id)
    return [read for read in reads if len(readers[read.data]) >= min_executions]


def _composites(facts: RunFacts, reads: Sequence[Read], min_executions: float) -> Iterator[Reuse]:
    reads_by_execution: dict[int, dict[int, Read]] = {}
    for read in reads:
        reads_by_execution.setdefault(read.scan.execution.id, {})[read.scan.node.index] = read
    known: dict[Hashable, int] = {}
    candidates: list[tuple[int, NodePlace]] = []
    for execution in index_of(facts).branching_executions():
        if execution.id in reads_by_execution:
            candidates += _identify(execution, reads_by_execution[execution.id], known)
    users: dict[int, set[int]] = {}
    for number, place in candidates:
        users.setdefault(number, set()).add(place.execution.id)

    groups: dict[int, dict[int, Use]] = {}
    enclosing, last_enclosed = None, -1
    for number, place in candidates:
        is_enclosed = place.execution is enclosing and place.node.index <= last_enclosed
        if is_enclosed or len(users[number]) < min_executions:
            continue
        enclosing, last_enclosed = place.execution, _last_index(place.node)
        own_reads = reads_by_execution[enclosing.id]
        below = [own_reads[i] for i in range(place.node.index, last_enclosed + 1) if i in own_reads]
        if below:
            groups.setdefault(number, {}).setdefault(enclosing.id, Use(place, below))
    for by_execution in groups.values():
        uses = list(by_execution.values())
        if len(uses) >= min_executions:
            yield Reuse("union" if uses[0].top.node.operator == "Union" else "join", uses)


def _identify(
    execution: Execution, reads: dict[int, Read], known: dict[Hashable, int]
) -> list[tuple[int, NodePlace]]:
    """Each join and union in pre-order, with a number that is equal for the same computation."""
    plan = execution.plan
    assert plan
    identities = [0] * len(plan.nodes)
    by_accumulators = {read.scan.node.accumulator_ids: read for read in reads.values()}
    composites = []
    for node in reversed(plan.nodes):
        operator = node.operator
        if node.children and operator in _INCIDENTAL:
            identities[node.index] = identities[node.children[0].index]
            continue
        is_composite = is_join(operator) or operator == "Union"
        key: Hashable
        if operator == SCAN:
            read = reads.get(node.index) or by_accumulators.get(node.accumulator_ids)
            # Files that no other query read, or an RDD: nothing says that it is the same data.
            key = read.data if read else (execution.id, node.index)
        elif operator == CACHE_SCAN:
            key = tuple(identity(child, Level.EQUAL_LITERALS) for child in node.children)
        else:
            text = (
                identity(node, Level.EQUAL_LITERALS)
                if is_composite or not node.children
                else operator
            )
            key = (text, *[identities[child.index] for child in node.children])
        identities[node.index] = known.setdefault(key, len(known))
        if is_composite:
            composites.append((identities[node.index], NodePlace(execution, plan, node)))
    return composites[::-1]


def _last_index(node: PlanNode) -> int:
    while node.children:
        node = node.children[-1]
    return node.index
