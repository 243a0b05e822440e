import pytest

from sparksleuth.metrics.bands import Band
from sparksleuth.metrics.scorecard import EtlPhases, IdleSplit, Unavailable, WallClockSplit
from tests.support.synthetic import Log


def test_wall_clock_split_and_tiles():
    log = Log()
    log.stage([2000] * 4, at_ms=1000, input=5, shuffle_write=5)
    log.stage([3000] * 2, at_ms=4000, shuffle_read=5, output=5)
    analysis = log.end(10_000).analysis()
    scorecard = analysis.scorecard
    assert scorecard.split == WallClockSplit(10_000, 1000, 5000, 1000, 3000)
    assert (scorecard.efficiency_pct, scorecard.efficiency_band) == (50, Band.CRITICAL)
    assert (scorecard.unused_core_time_pct, analysis.unused_band) == (65, Band.WARNING)
    assert (scorecard.peak_busy_cores, scorecard.etl_phases) == (4, EtlPhases(2000, 5000, 3000))


def test_a_task_holds_as_many_cores_as_spark_task_cpus():
    log = Log(conf={"spark.task.cpus": "2"})
    log.stage([1000] * 2)
    assert log.end().analysis().scorecard.unused_core_time_pct == 0


def test_a_task_may_hold_a_fraction_of_a_core():
    log = Log(conf={"spark.task.cpus": "0.5"})
    log.stage([1000] * 4)
    scorecard = log.end().analysis().scorecard
    assert (scorecard.unused_core_time_pct, scorecard.peak_busy_cores) == (50, 2)


def test_allocation_follows_executors_that_come_and_go():
    log = Log(executors=1, cores=4, conf={"spark.executor.memory": "10g"})
    log.remove_executor("1", at_ms=1_800_000)
    log.add_executor("2", cores=2, at_ms=1_800_000)
    allocation = log.end(3_600_000).analysis().facts.allocation
    assert (allocation.core_hours, allocation.peak_cores, allocation.peak_executors) == (3, 4, 1)
    assert (allocation.memory_gib_hours, allocation.executor_cores) == (pytest.approx(11), None)


def test_unknown_figures_say_why():
    no_executors = Log(executors=0)
    no_executors.stage([10])
    scorecard = no_executors.end().analysis().scorecard
    assert scorecard.unused_core_time_pct is None
    assert scorecard.unused_unavailable is Unavailable.EXECUTOR_CAPACITY
    no_jobs = Log().end(100).analysis().scorecard
    assert (no_jobs.efficiency_pct, no_jobs.unused_unavailable) == (None, Unavailable.CORE_USAGE)


def test_idle_time_is_split_by_whether_a_stage_ran():
    log = Log(executors=1)
    log.add_executor("2", at_ms=2000)
    log.stage([2000], at_ms=1000)
    log.stage([1000] * 4, at_ms=4000)
    split = log.end(6000).analysis().scorecard.idle_split
    assert (split, split.is_mostly_driver) == (IdleSplit(10_000, 4000), True)


@pytest.mark.parametrize(("conf", "mib"), [({"spark.driver.memory": "4g"}, 4096), ({}, None)])
def test_local_mode_holds_only_the_drivers_heap(conf, mib):
    log = Log(conf={"spark.master": "local[4]", "spark.executor.memory": "10g", **conf})
    assert log.end(1000).analysis().facts.allocation.container_mib == mib


def test_the_peak_of_busy_cores_need_not_be_in_the_widest_stage():
    log = Log()
    log.stage(
        [100], extra=[{"index": n, "launch_ms": 200 * n, "duration_ms": 100} for n in range(1, 6)]
    )
    log.stage([1000] * 3)
    assert log.end().analysis().scorecard.peak_busy_cores == 3
