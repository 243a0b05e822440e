"""Advice on the size of the pieces in which a stage reads files."""

from sparksleuth.detectors.advice.remedy import Remedy, decrease, size_setting
from sparksleuth.impact.facts import RunFacts
from sparksleuth.impact.stage_statistics import StageStats
from sparksleuth.model.units import MIB

_MAX_PARTITION_BYTES = "spark.sql.files.maxPartitionBytes"
_SMALLEST_USEFUL_SPLIT_BYTES = 4 * MIB
_SOURCES_THAT_SPLIT_THEMSELVES = ("Scan hive", "HiveTableScan", "InMemoryTableScan", "ExistingRDD")


def smaller_splits(facts: RunFacts, stats: StageStats, split_bytes: float) -> Remedy:
    """Nothing, where the setting does not decide the splits or they would be tiny."""
    scopes = " ".join(stats.stage.scope_names)
    if stats.stage.execution_id is None or split_bytes < _SMALLEST_USEFUL_SPLIT_BYTES:
        return Remedy()
    config = facts.config_of(stats)
    if split_bytes >= (config.size_bytes(_MAX_PARTITION_BYTES) or 0) or any(
        source in scopes for source in _SOURCES_THAT_SPLIT_THEMSELVES
    ):
        return Remedy()
    return decrease(config, _MAX_PARTITION_BYTES, "to split large files", size_setting(split_bytes))
