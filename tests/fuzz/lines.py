"""Any bytes among a log's lines give a sane report, wherever the slices end."""

from sparksleuth.eventlog.errors import SeveralApplicationsError
from tests.support.mangling import assert_sane
from tests.support.plans import exchange, scan
from tests.support.streams import Query
from tests.support.synthetic import Log, PieceReader, encode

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
    place, reader = data[0] % len(_EVENTS), PieceReader()
    cut = 1 + sum(data) % (2 * len(data))
    try:
        reader.feed(encode(_EVENTS[:place]) + data[1:cut])
        reader.feed(data[cut:] + encode(_EVENTS[place + 1 :]))
        run = reader.end()
    except SeveralApplicationsError:
        return
    assert_sane(run)
