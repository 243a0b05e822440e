"""Logs made to fill the window in particular ways."""

from tests.app.screen import HOSTILE
from tests.support.synthetic import Log, Node

MIB = 2**20


def skewed_stages(count):
    """Stage n has one hot task, which costs more the higher n is."""
    log = Log(executors=2, cores=4)
    for number in range(count):
        factors = [1] * 7 + [20 + number]
        log.stage([1000 * f for f in factors], shuffle_read=[8 * MIB * f for f in factors])
    return log.end()


def every_card():
    log = Log(executors=2, cores=4)
    log.stage([1000] * 7 + [60_000], shuffle_read=[8 * MIB] * 7 + [480 * MIB])
    log.stage([1000] * 11 + [40_000], shuffle_read=8 * MIB)
    log.stage([9000] * 8, shuffle_read=900 * MIB, memory_spill=900 * MIB, disk_spill=300 * MIB)
    log.stage([9000] * 8, gc_ms=4000)
    return log


def hostile():
    log = Log(name=HOSTILE, version=HOSTILE, executors=2, cores=4)
    node = Node(HOSTILE)
    log.stage(
        [1000] * 7 + [60_000],
        name=HOSTILE,
        execution=log.query(node, description=HOSTILE),
        nodes=[node],
        shuffle_read=[8 * MIB] * 7 + [480 * MIB],
        locality=HOSTILE,
    )
    reason = {"Reason": "ExceptionFailure", "Class Name": "Error", "Description": HOSTILE}
    log.stage([500], name=HOSTILE, failure=HOSTILE, reason=reason)
    return log.end()
