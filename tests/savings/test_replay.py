import pytest

import sparksleuth
from sparksleuth.savings.forecast import MAX_MODEL_ERROR_PCT
from tests.support.paths import LAB_LOGS, needs_corpus, public_logs
from tests.support.synthetic import Log, Node

SKEWED = [9000, 1000, 1000, 1000]


def run_ms(log, cores=None):
    return log.analysis().what_if(cores=cores).predicted_ms


def straggler_of(analysis, stage_id):
    return next(f for f in analysis.findings if (f.type, f.stage_id) == ("straggler", stage_id))


def with_parents(log, stage_id, *parent_ids):
    for event in log.events:
        for info in (event.get("Stage Info"), *event.get("Stage Infos", ())):
            if info and info["Stage ID"] == stage_id:
                info["Parent IDs"] = list(parent_ids)


def error_pct(path):
    return sparksleuth.analyze(sparksleuth.load(path)).what_if().model_error_pct


@pytest.mark.parametrize(("cores", "expected_ms"), [(1, 8000), (2, 4000), (3, 3000), (99, 1000)])
def test_tasks_run_in_waves(cores, expected_ms):
    log = Log()
    log.stage([1000] * 8)
    assert run_ms(log.end(), cores) == expected_ms


def test_many_stages_of_unlike_sizes_each_take_their_own_waves():
    log = Log()
    # By the first task's time and the number of tasks after it, the stage's time on four cores.
    shapes = {(2000, 4): 2000, (1000, 8): 3000, (2500, 9): 3000, (1000, 30): 8000}
    for _ in range(25):
        for first_ms, short_count in shapes:
            log.stage([first_ms] + [1000] * short_count)
    replay = log.end().analysis().facts.forecaster.replay
    assert replay.replayed_active_ms == 25 * sum(shapes.values())


def test_driver_time_does_not_scale():
    log = Log()
    log.stage([1000] * 8, at_ms=3000)
    log.stage([1000] * 8, at_ms=10_000)
    assert run_ms(log.end(13_000), 8) == 11_000


def test_recorded_starts_are_not_the_answer():
    log = Log()
    late = [{"index": index, "launch_ms": 5000 * index, "duration_ms": 1000} for index in (1, 2)]
    log.stage([1000], extra=late)
    forecaster = log.end().analysis().facts.forecaster
    assert forecaster.replay.replayed_active_ms == 1000
    assert not forecaster.is_trusted


def test_a_run_that_the_replay_misses_is_priced_by_occupancy():
    log = Log()
    log.stage(SKEWED)
    log.stage([1000], extra=[{"index": 1, "launch_ms": 20_000, "duration_ms": 1000}])
    estimate = straggler_of(log.end().analysis(), 0).estimate
    assert (estimate.is_replayed, estimate.high_ms) == (False, 8000)


def test_concurrent_jobs_share_the_cores():
    log = Log()
    log.stage([4000] * 2, at_ms=0, executor="1")
    log.stage([4000] * 2, at_ms=0, executor="2")
    log.end()
    assert [run_ms(log, cores) for cores in (4, 2, 1)] == [4000, 8000, 16_000]


def test_jobs_that_followed_each_other_never_overlap():
    log = Log()
    log.stage([4000])
    log.stage([4000])
    assert run_ms(log.end(), 100) == 8000


def branches(short_ms, long_ms):
    """A query whose two sides AQE submits as jobs of their own, and a join that needs both."""
    log = Log(executors=4)
    query = log.query(Node("SortMergeJoin"))
    given = dict(execution=query, at_ms=0, shuffle_write=1)
    log.stage(short_ms, executor=["1", "1", "2", "2"], **given)
    log.stage(long_ms, executor=["3", "3", "4", "4"], **given)
    # The join names skipped copies of the two stages, which never ran.
    with_parents(log, log.stage([2000] * 4, execution=query, stage_id=9), 7, 8)
    return log.end().analysis()


def test_a_join_waits_for_both_sides():
    analysis = branches([5000] * 4, [21_000, 1000, 1000, 1000])
    assert straggler_of(analysis, 1).estimate.replayed_ms == 21_000 - 5000
    assert analysis.critical_stage_ids == (1, 9)


def test_a_tail_behind_a_longer_stage_saves_nothing_and_says_so():
    finding = straggler_of(branches(SKEWED, [20_000] * 4), 0)
    assert (finding.estimate.high_ms, finding.estimate.hidden_behind.id) == (0, 1)
    assert finding.band == "info"
    assert "saves no run time: stage 1" in finding.advice.recommendation


def test_two_fixes_can_save_what_neither_does_alone():
    analysis = branches(SKEWED, SKEWED)
    first, second = (straggler_of(analysis, stage).id for stage in (0, 1))
    predictions = (analysis.what_if(fixes) for fixes in ([first], [second], [first, second]))
    assert [each.predicted_ms for each in predictions] == [11_000, 11_000, 3000]
    assert analysis.verdict.joint_saving_ms.likely == 8000


def test_a_stage_attempt_waits_for_the_one_before():
    log = Log()
    log.stage([1000] * 8, stage_id=0, failure="FetchFailed")
    log.stage([1000] * 8, stage_id=0, stage_attempt=1)
    assert run_ms(log.end(), 16) == 2000


def test_a_retry_follows_its_failed_attempt():
    log = Log()
    attempts = [
        {"index": 1, "duration_ms": 3000, "reason": "ExceptionFailure"},
        {"index": 1, "duration_ms": 3000, "launch_ms": 3000, "attempt": 1},
    ]
    log.stage([1000], extra=attempts)
    assert run_ms(log.end(), 100) == 6000


def test_a_task_takes_spark_task_cpus_cores():
    log = Log(conf={"spark.task.cpus": "2"})
    log.slots = ["1", "2"]
    log.stage([1000] * 8)
    log.end()
    assert log.analysis().what_if().model_error_pct == 0
    assert [run_ms(log, cores) for cores in (1, 2, 3, 4, 8)] == [8000, 8000, 8000, 4000, 2000]
    assert log.analysis().scaling_curve()[0].cores == 2


def test_executors_come_and_go():
    log = Log(executors=1)
    log.add_executor("2", at_ms=2000)
    log.slots = ["1", "1"]
    joined = [
        {"index": 6 + index, "launch_ms": 2000, "duration_ms": 1000, "executor": "2"}
        for index in range(2)
    ]
    log.stage([1000] * 6, extra=joined)
    log.remove_executor("2", at_ms=3000)
    log.stage([1000] * 4)
    analysis = log.end().analysis()
    assert analysis.what_if().model_error_pct == 0
    # Twice the cores at each moment: four at first, and four again at the end.
    assert analysis.what_if(cores=8).predicted_ms == 2000 + 1000


def test_dynamic_allocation_holds_no_more_than_the_backlog():
    def core_hours(conf):
        log = Log(conf=conf)
        log.stage([3_600_000] * 8)
        return log.end().analysis().what_if(cores=100).predicted_core_hours

    assert core_hours({}) == pytest.approx(100)
    assert core_hours({"spark.dynamicAllocation.enabled": "true"}) == pytest.approx(8)


def test_nine_test_logs_in_ten_replay_within_five_percent():
    errors = [error_pct(path) for path in LAB_LOGS]
    assert sum(error <= 5 for error in errors) >= 0.9 * len(errors)
    assert max(errors) <= MAX_MODEL_ERROR_PCT


@needs_corpus
@pytest.mark.sweep
def test_nine_public_logs_in_ten_replay_within_five_percent():
    errors = [error for path in public_logs() if (error := error_pct(path)) is not None]
    assert sum(error <= 5 for error in errors) >= 0.9 * len(errors) > 30


def test_one_fault_in_jobs_that_run_at_once_is_one_step_with_their_joint_saving():
    log = Log(executors=4, cores=4)
    for job in range(4):
        log.slots = [str(job + 1)] * 4
        hot_ms = 120_000 + 500 * job
        read = [400_000_000] + [10_000_000] * 15
        log.stage([hot_ms] + [3000] * 15, at_ms=20 * job, name=f"{job}.py", shuffle_read=read)
    verdict = log.end().analysis().verdict
    step = verdict.steps[0]
    assert {each.stage_id for each in step.fixes} == {0, 1, 2, 3}
    # Evened out, 663 s of work take 41 s on the 16 cores.
    assert step.saving_range_ms.likely == pytest.approx(121_500 - 41_400, rel=0.05)
    assert verdict.joint_saving_ms.likely >= step.saving_range_ms.likely


def first_wave_run_ms(cores, first_wave_bytes):
    log = Log(executors=1, cores=8)
    log.stage([3000] * 8 + [1000] * 8, input=[first_wave_bytes] * 8 + [1000] * 8)
    return run_ms(log.end(), cores)


def test_each_core_warms_up_once():
    assert [first_wave_run_ms(cores, 1000) for cores in (2, 8, 16)] == [10_000, 4000, 3000]


def test_a_first_wave_that_read_more_did_not_warm_up():
    assert first_wave_run_ms(2, 3010) == 16_000


def test_tasks_that_started_together_are_replayed_by_index():
    log = Log(executors=1, cores=4)
    by_end = [(1, 1000), (2, 1000), (3, 1000), (0, 3000)]
    log.stage([], extra=[{"index": index, "duration_ms": ms} for index, ms in by_end])
    assert run_ms(log.end(), 2) == 3000


def test_a_quick_executor_that_takes_the_second_wave_shows_no_warm_up():
    log = Log(executors=4, cores=2)
    log.stage([100, 100] + [5000] * 6 + [100] * 8)
    assert run_ms(log.end(), 2) == pytest.approx(15_500)
