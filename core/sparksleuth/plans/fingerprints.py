"""Identifies a stage across runs, in which its id means nothing.

Reports and fleet results store these values, so they must not change.
"""

import hashlib
import re
from collections.abc import Iterable
from functools import cache, partial

import numpy as np

from sparksleuth.cancellation import checking_cancel
from sparksleuth.model.plans import Execution, Plan, PlanOutline
from sparksleuth.model.run import Run
from sparksleuth.model.stages import Stage
from sparksleuth.plans.identity import Level, identity, remembered

_VARYING = re.compile(r"\b[0-9a-f]{8,}\b|\d+")
_DIGEST_BYTES = 6


class Fingerprints:
    def __init__(self, run: Run) -> None:
        self._run = run
        # A loop or a stream repeats a few texts in thousands of stages.
        self._normal_name = cache(normal_name)
        self._digest = cache(digest)
        self._identity = remembered(partial(identity, level=Level.EQUAL_LITERALS))
        self._describe = cache(_describe)
        self._tree_digest = cache(_tree_digest)

    def of_stage(self, stage: Stage) -> str:
        """Its name without numbers, `§`, and a digest of its plan nodes."""
        plan, indexes = self._run.plan_part_of(stage)
        plan_digest = ""
        if plan:
            plan_digest = self._part_digest(plan, indexes) or self._whole_plan_digest(plan)
        return self._joined(stage, plan_digest)

    def of_all_stages(self) -> list[str]:
        """By row."""
        run = self._run
        fingerprints = run.stage_columns.by_origin(lambda stage: self._joined(stage, ""))
        for row in checking_cancel(np.flatnonzero(run.query_row_of_stage.known).tolist()):
            fingerprints[row] = self.of_stage(run.stages[row])
        return fingerprints

    def of_execution(self, execution: Execution) -> str:
        run = self._run
        stages = (run.stages[run.stage_rows_by_id[stage_id][0]] for stage_id in execution.stage_ids)
        return digest(map(self.of_stage, stages))

    def without_dates(self, stage: Stage) -> str:
        """A digest of the stage that also ignores the dates in its plan's filters and paths."""
        plan, indexes = self._run.plan_part_of(stage)
        if plan and indexes:
            details = [self._identity(plan.texts[index]) for index in indexes]
        elif self._run.execution_of(stage):
            return digest([self.of_stage(stage)])
        else:  # Its name is only a call site, such as `collect at <stdin>`.
            details = [*stage.scope_names, *stage.rdd_names]
        return digest(map(self._normal_name, (stage.name or "", *details)))

    def plan_shape(self, stage: Stage) -> str:
        """Equal for stages that run the same operators. Empty for a stage without any."""
        plan, indexes = self._run.plan_part_of(stage)
        return self._part_digest(plan, indexes) if plan else ""

    def _joined(self, stage: Stage, plan_digest: str) -> str:
        return f"{self._normal_name(stage.name or '')}§{plan_digest}"

    def _part_digest(self, plan: Plan, indexes: Iterable[int]) -> str:
        described = self._described(plan, indexes)
        return self._digest(described) if described else ""

    def _whole_plan_digest(self, plan: Plan) -> str:
        return self._tree_digest(plan.outline, self._described(plan, range(plan.node_count)))

    def _described(self, plan: Plan, indexes: Iterable[int]) -> tuple[str, ...]:
        names, texts, describe, of = plan.outline.names, plan.texts, self._describe, self._identity
        return tuple([describe(names[index], of(texts[index])) for index in indexes])


def _tree_digest(outline: PlanOutline, described: tuple[str, ...]) -> str:
    digests = list(described)
    for index in reversed(range(len(digests))):
        children = [digests[child] for child in outline.child_indexes[index]]
        digests[index] = digest([digests[index], *children])
    return digests[0]


def digest(texts: Iterable[str]) -> str:
    """The same in whatever order the texts come."""
    joined = "\n".join(sorted(texts)).encode()
    return hashlib.blake2b(joined, digest_size=_DIGEST_BYTES).hexdigest()


def normal_name(name: str) -> str:
    return " ".join(_VARYING.sub("#", name.lower()).split())


def _describe(node_name: str, text_identity: str) -> str:
    return f"{normal_name(node_name)}\t{text_identity}"
