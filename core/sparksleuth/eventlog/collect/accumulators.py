"""The values that a query's stages report for the accumulators of its plan."""

from array import array

from sparksleuth.eventlog.decode.stages import SqlValues
from sparksleuth.model.packed_map import PackedMap

_NO_VALUES = PackedMap[int]((), ())
_NO_STAGE_IDS = PackedMap[tuple[int, ...]]((), ())


class StageAccumulators:
    """Dicts while stages report, and packed once the query ends or a snapshot is taken."""

    __slots__ = ("_changing", "_packed", "earlier_totals")

    def __init__(self) -> None:
        self._packed = _NO_VALUES, _NO_STAGE_IDS
        self._changing: tuple[dict[int, int], dict[int, tuple[int, ...]]] | None = None
        self.earlier_totals: dict[int, tuple[int, ...]] = {}
        """Of an accumulator that stages share: its total after each of them but the last."""

    def add(self, stage: SqlValues) -> None:
        """Each value is a running total across stages, so it replaces the one before."""
        if self._changing is None:
            self._changing = self._packed[0].unpacked(), self._packed[1].unpacked()
        values, stage_ids = self._changing
        this_stage = (stage.stage_id,)
        for accumulator_id, value in stage.values.items():
            if accumulator_id not in stage_ids:
                stage_ids[accumulator_id] = this_stage
            elif stage.stage_id not in stage_ids[accumulator_id]:
                stage_ids[accumulator_id] += this_stage
                totals = self.earlier_totals.get(accumulator_id, ())
                self.earlier_totals[accumulator_id] = (*totals, values.get(accumulator_id, 0))
            if value is not None:
                values[accumulator_id] = value

    def pack(self) -> tuple[PackedMap[int], PackedMap[tuple[int, ...]]]:
        """The values, and the stages that reported each. Later stages leave both unchanged."""
        if self._changing is not None:
            (values, stage_ids), self._changing = self._changing, None
            updated = sorted(stage_ids)
            valued = updated if len(values) == len(updated) else sorted(values)
            keys = array("q", updated)
            self._packed = (
                PackedMap(
                    keys if valued is updated else array("q", valued),
                    array("Q", [values[each] for each in valued]),
                ),
                PackedMap(keys, tuple([stage_ids[each] for each in updated])),
            )
        return self._packed
