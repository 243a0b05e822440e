"""How to even out a stage in which some tasks get far more data."""

from dataclasses import dataclass
from enum import StrEnum

from sparksleuth.detectors.advice.remedy import Remedy, change_code, decrease, switch_on
from sparksleuth.impact.facts import RunFacts
from sparksleuth.impact.stage_statistics import Reads, StageStats
from sparksleuth.model.config import AQE
from sparksleuth.model.operators import SHUFFLED_JOINS, operator_of

KEY_FIX = change_code("Salt the hot key, or partition by a key whose values are more even.")


class SkewOrigin(StrEnum):
    SHUFFLE_JOIN = "shuffleJoin"
    INPUT_SCAN = "inputScan"
    OTHER = "other"


@dataclass(frozen=True)
class SkewRemedy:
    origin: SkewOrigin
    action: str
    cause: str
    remedy: Remedy


def skew_remedy(facts: RunFacts, stats: StageStats) -> SkewRemedy:
    config = facts.config_of(stats)
    if stats.reads is Reads.INPUT:
        remedy = change_code("Even out the sizes of the input files.")
        if stats.stage.execution_id is not None:
            remedy += decrease(config, "spark.sql.files.maxPartitionBytes", "to split large files")
        return SkewRemedy(
            SkewOrigin.INPUT_SCAN, "Even out the input", "some input files are far larger", remedy
        )
    if stats.reads is not Reads.SHUFFLE or config.is_before((3, 0)) or not _joins(facts, stats):
        return SkewRemedy(
            SkewOrigin.OTHER, "Spread the hot keys", "a few tasks get most of the data", KEY_FIX
        )
    remedy = switch_on(config, AQE + "enabled", "so that Spark can plan around the skew")
    # Unknown without a version, and then on wherever AQE exists.
    if config.setting(AQE + "skewJoin.enabled") is not None:
        remedy += switch_on(config, AQE + "skewJoin.enabled", "so that AQE splits large partitions")
    return SkewRemedy(
        SkewOrigin.SHUFFLE_JOIN,
        "Split the hot join key",
        "a hot key holds up the join",
        remedy if remedy.changes else KEY_FIX,
    )


def _joins(facts: RunFacts, stats: StageStats) -> bool:
    """A join that the metrics place in another stage is not this stage's trouble."""
    execution = facts.run.execution_of(stats.stage)
    if execution is None or execution.plan is None:
        return False
    return any(
        stats.id in (execution.stage_ids_of(node) or [stats.id])
        for node in execution.plan.nodes
        if operator_of(node) in SHUFFLED_JOINS
    )
