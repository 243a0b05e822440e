"""Identifies a stage across runs, in which its id means nothing."""

import hashlib
import re
from collections.abc import Iterable
from functools import lru_cache

from sparksleuth.model.plan_text import normalized
from sparksleuth.model.plans import Plan, PlanNode
from sparksleuth.model.run import Run
from sparksleuth.model.stages import Stage

_VARYING = re.compile(r"\b[0-9a-f]{8,}\b|\d+")
_DIGEST_BYTES = 6


def stage_fingerprint(run: Run, stage: Stage) -> str:
    """Its name without numbers, `§`, and a digest of its plan nodes."""
    execution = run.execution_of(stage)
    plan_digest = plan_shape(run, stage)
    if not plan_digest and execution and execution.plan:
        plan_digest = _whole_plan_digest(execution.plan)
    return f"{normal_name(stage.name or '')}§{plan_digest}"


def plan_shape(run: Run, stage: Stage) -> str:
    """Equal for stages that run the same operators. Empty for a stage without any."""
    nodes = run.plan_nodes_of(stage)
    return digest(map(_describe, nodes)) if nodes else ""


def digest(texts: Iterable[str]) -> str:
    """The same in whatever order the texts come."""
    joined = "\n".join(sorted(texts)).encode()
    return hashlib.blake2b(joined, digest_size=_DIGEST_BYTES).hexdigest()


@lru_cache(maxsize=4096)
def normal_name(name: str) -> str:
    return " ".join(_VARYING.sub("#", name.lower()).split())


def _describe(node: PlanNode) -> str:
    return f"{normal_name(node.name)}\t{normalized(node.text)}"


def _whole_plan_digest(plan: Plan) -> str:
    digests = [""] * len(plan.nodes)
    for node in reversed(plan.nodes):
        digests[node.index] = digest([_describe(node), *(digests[c.index] for c in node.children)])
    return digests[0]
