"""Finds the setting or the code that decided how many tasks read a shuffle."""

import math
from dataclasses import dataclass
from enum import StrEnum

from sparksleuth.detectors.advice.remedy import Remedy, change_code, decrease, increase
from sparksleuth.impact.facts import RunFacts
from sparksleuth.impact.stage_statistics import StageStats
from sparksleuth.model.config import AQE, Config
from sparksleuth.model.operators import AQE_READ, EXCHANGE, operator_of
from sparksleuth.model.plans import Execution, PlanNode
from sparksleuth.model.units import MIB

TARGET_PARTITION_BYTES = 128 * MIB
SHUFFLE_PARTITIONS = "spark.sql.shuffle.partitions"
ADVISORY_SIZE = AQE + "advisoryPartitionSizeInBytes"
PARALLELISM_FIRST = AQE + "coalescePartitions.parallelismFirst"
_INITIAL_PARTITIONS = AQE + "coalescePartitions.initialPartitionNum"


class Lever(StrEnum):
    PROPERTY = "property"
    COALESCED = "coalesced"
    """AQE merged the configured partitions."""
    ADJUSTED = "adjusted"
    """AQE split them."""
    OWN = "own"
    """The job's own `repartition`, or RDD parallelism."""


@dataclass(frozen=True)
class PartitionLever:
    lever: Lever
    config: Config
    key: str
    configured: int | None
    needed: int
    """For partitions of the target size."""
    is_resized: bool | None
    """Whether AQE changed the partitions that the stage read."""
    exchanges: tuple[PlanNode, ...]
    """Those that the stage reads."""

    def more_partitions(self, count: int | None = None) -> Remedy:
        """`count` is suggested only where it is more than the setting already gives."""
        if self.lever is Lever.OWN:
            target = f" to about {count:,}" if count else ""
            return change_code(
                f"The job's own code sets this stage's partition count: raise it{target}."
            )
        if self.lever is Lever.COALESCED:
            return decrease(self.config, ADVISORY_SIZE, "so that AQE merges fewer partitions")
        is_more = count is not None and count > (self.configured or 0)
        return increase(self.config, self.key, "for smaller partitions", count if is_more else None)


def partition_lever(facts: RunFacts, stats: StageStats) -> PartitionLever:
    execution = facts.run.execution_of(stats.stage)
    config = facts.config_of(stats)
    is_adaptive = execution is not None and config.is_on(AQE + "enabled")
    coalesces = is_adaptive and config.is_on(AQE + "coalescePartitions.enabled")
    uses_initial = coalesces and config.is_set(_INITIAL_PARTITIONS)
    key = _INITIAL_PARTITIONS if uses_initial else SHUFFLE_PARTITIONS
    configured, tasks = config.integer(key), stats.task_count

    exchanges = exchanges_read(facts, stats)
    is_resized = None
    if execution and is_adaptive and exchanges:
        is_resized = any(_is_under_aqe_read(execution, exchange) for exchange in exchanges)

    if stats.stage.execution_id is None and not _runs_sql_operators(stats):
        lever = Lever.OWN  # RDD code pays no heed to the SQL setting, even at the same count.
    elif configured is None or tasks == configured:
        lever = Lever.PROPERTY
    elif coalesces and tasks < configured and is_resized is not False:
        lever = Lever.COALESCED
    elif execution and is_adaptive and tasks > configured and _was_split(execution, is_resized):
        lever = Lever.ADJUSTED
    else:
        lever = Lever.OWN
    needed = math.ceil(stats.shuffle_read_bytes / TARGET_PARTITION_BYTES)
    return PartitionLever(lever, config, key, configured, needed, is_resized, tuple(exchanges))


def exchanges_read(facts: RunFacts, stats: StageStats) -> list[PlanNode]:
    """An exchange's first stage writes it, and any later one reads it."""
    execution = facts.run.execution_of(stats.stage)
    if execution is None:
        return []
    return [
        node
        for node in facts.run.plan_nodes_of(stats.stage)
        if operator_of(node) == EXCHANGE and execution.stage_ids_of(node)[0] != stats.id
    ]


def _runs_sql_operators(stats: StageStats) -> bool:
    """True of a DataFrame turned into an RDD, whose stages belong to no execution."""
    return any("Exchange" in name or "Codegen" in name for name in stats.stage.scope_names)


def _is_under_aqe_read(execution: Execution, exchange: PlanNode) -> bool:
    for node in execution.plan.ancestors(exchange) if execution.plan else ():
        operator = operator_of(node)
        if operator not in ("ShuffleQueryStage", "ReusedExchange", "ShuffleMapStage"):
            return operator == AQE_READ
    return False


def _was_split(execution: Execution, is_resized: bool | None) -> bool:
    if is_resized is not None or execution.plan is None:
        return is_resized is not False
    texts = [node.text for node in execution.plan.nodes]
    return not (
        any("isFinalPlan=true" in text for text in texts)
        and not any("skew=true" in text or " skewed" in text for text in texts)
        and any("REPARTITION_BY_" in text or "REBALANCE_" in text for text in texts)
    )
