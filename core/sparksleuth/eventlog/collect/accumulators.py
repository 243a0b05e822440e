"""The values that a query's stages report for the accumulators of its plan."""

from array import array
from collections import defaultdict
from collections.abc import Mapping
from itertools import compress, groupby

from sparksleuth.eventlog.decode.stages import SqlValues
from sparksleuth.model.packed_map import PackedMap
from sparksleuth.model.plans import Plan

_NO_VALUES = PackedMap[int]((), ())
_NO_STAGE_IDS = PackedMap[tuple[int, ...]]((), ())
_NO_NODES: Mapping[int, tuple[int, ...]] = {}
_StageIds = dict[int, tuple[int, ...]]


class StageAccumulators:
    """Dicts while stages report, and packed once the query ends or a snapshot is taken."""

    __slots__ = ("_changing", "_plan", "earlier_totals", "node_indexes", "stage_ids", "values")

    def __init__(self) -> None:
        self._changing: tuple[dict[int, int], _StageIds] | None = None
        self._plan: Plan | None = None
        self.values, self.stage_ids = _NO_VALUES, _NO_STAGE_IDS
        self.node_indexes = _NO_NODES
        """These three are as of the last `pack`, and later stages leave them unchanged."""
        self.earlier_totals: dict[int, tuple[int, ...]] = {}
        """Of an accumulator that stages share: its total after each of them but the last."""

    def add(self, stage: SqlValues) -> None:
        """Each value is a running total across stages, so it replaces the one before."""
        values, stage_ids = self._unpacked()
        this_stage = (stage.stage_id,)
        reported: _StageIds = dict.fromkeys([*stage.values, *stage.unset_ids], this_stage)
        for accumulator_id in filter(stage_ids.__contains__, list(reported)):
            reported[accumulator_id] = earlier = stage_ids[accumulator_id]
            if stage.stage_id not in earlier:
                reported[accumulator_id] += this_stage
                totals = self.earlier_totals.get(accumulator_id, ())
                self.earlier_totals[accumulator_id] = (*totals, values.get(accumulator_id, 0))
        stage_ids |= reported
        values |= stage.values

    def pack(self, plan: Plan | None) -> None:
        if self._changing is None and (plan is self._plan or not self.stage_ids):
            return
        (values, stage_ids), self._changing, self._plan = self._unpacked(), None, plan
        updated = sorted(stage_ids)
        valued = updated if len(values) == len(updated) else sorted(values)
        keys = array("q", updated)
        self.values = PackedMap(
            keys if valued is updated else array("q", valued),
            array("Q", [values[each] for each in valued]),
        )
        self.stage_ids = PackedMap(keys, tuple([stage_ids[each] for each in updated]))
        self.node_indexes = _node_indexes(plan, stage_ids) if plan else _NO_NODES

    def _unpacked(self) -> tuple[dict[int, int], _StageIds]:
        if self._changing is None:
            self._changing = self.values.unpacked(), self.stage_ids.unpacked()
        return self._changing


def _node_indexes(plan: Plan, stage_ids: _StageIds) -> Mapping[int, tuple[int, ...]]:
    updaters = list(map(stage_ids.get, plan.accumulator_ids))
    owners = compress(plan.outline.metric_owners, updaters)
    copies = plan.originals_by_copy
    by_stage: defaultdict[int, dict[int, None]] = defaultdict(dict)
    # A node's metrics mostly have the same stages.
    for (index, own_stage_ids), _ in groupby(zip(owners, filter(None, updaters), strict=True)):
        for stage_id in () if index in copies else own_stage_ids:
            by_stage[stage_id][index] = None
    return {stage_id: tuple(found) for stage_id, found in by_stage.items()}
