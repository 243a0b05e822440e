"""Any bytes among a log's lines give a sane report, wherever the slices end."""

from sparksleuth.eventlog.builder import RunBuilder
from sparksleuth.eventlog.collectors.application import SeveralApplicationsError
from sparksleuth.eventlog.lines import LineDecoder
from tests.support.mangling import assert_sane
from tests.support.plans import exchange, scan
from tests.support.streams import Query
from tests.support.synthetic import Log, encode

MAX_INPUT_BYTES = 4096


def _log():
    log, plan = Log(conf={"spark.executor.memory": "4g"}), exchange(scan())
    log.stage([900, 90_000], execution=log.query(plan), nodes=list(plan.walk()))
    log.stage([50], reason={"Reason": "ExceptionFailure", "Description": "no"}, failure="no")
    log.start_task(1, 1, 91_000)
    log.remove_executor("2", at_ms=91_000)
    Query(log).batches([2000], watermark_ms=5, numRowsTotal=7).end("stopped")
    return log.end().events


_EVENTS = _log()


def seeds():
    return [bytes([place]) + encode([event]) for place, event in enumerate(_EVENTS)]


def check(data, _folder):
    """The first byte picks the event that the rest stands in for."""
    place, builder = data[0] % len(_EVENTS), RunBuilder()
    decoder, cut = LineDecoder(builder), 1 + sum(data) % (2 * len(data))
    try:
        decoder.feed(encode(_EVENTS[:place]) + data[1:cut])
        decoder.feed(data[cut:] + encode(_EVENTS[place + 1 :]))
        decoder.end_part(None)
    except SeveralApplicationsError:
        return
    assert_sane(builder.snapshot())
