"""Says where the time went, whether or not a rule fires there."""

from sparksleuth.impact.bottleneck import Bound, bottleneck_of
from sparksleuth.impact.facts import RunFacts
from sparksleuth.impact.stage_statistics import StageStats
from sparksleuth.model.stage_labels import is_python_stage
from sparksleuth.model.units import format_percent

_HEAVY_RUN_SHARE = 0.2
# Only stages that ran side by side can be more.
_MOST_DESCRIBED = 4
_WORDS = {
    Bound.CPU: "bound by CPU ({} of task time)",
    Bound.GC: "bound by garbage collection ({} of task time)",
    Bound.SHUFFLE: "bound by the shuffle ({} of task time)",
    Bound.IO: "{} off the CPU, likely on I/O",
    Bound.PYTHON: "{} off the JVM's CPU, likely in Python",
    Bound.WAITING: "{} off the CPU, likely waiting",
    Bound.UNKNOWN: "with no CPU time logged to say what bound it",
}


def describe_heavy_stages(facts: RunFacts) -> list[str]:
    """A sentence for each stage of over a fifth of the run, in the order of their ids."""
    run_ms = facts.run.duration_ms
    if run_ms is None:
        return []
    heavy = [stats for stats in facts.stage_stats if stats.duration_ms > _HEAVY_RUN_SHARE * run_ms]
    longest = sorted(heavy, key=lambda stats: -stats.duration_ms)[:_MOST_DESCRIBED]
    return [_describe(facts, stats, run_ms) for stats in heavy if stats in longest]


def _describe(facts: RunFacts, stats: StageStats, run_ms: int) -> str:
    bound, pct = bottleneck_of(stats.stage, runs_python=is_python_stage(facts.run, stats.stage))
    share = format_percent(min(100, 100 * stats.duration_ms / run_ms))
    words = _WORDS[bound].format(format_percent(pct))
    return f"Stage {stats.id} ({facts.label(stats)}) took {share} of the run, {words}."
