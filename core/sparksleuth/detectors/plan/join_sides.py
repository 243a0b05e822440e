"""How large the inputs of a join are."""

import re

from sparksleuth.detectors.plan.index import Place, descend
from sparksleuth.model.operators import BROADCAST_EXCHANGE, DATA_BYTES, EXCHANGE, operator_of
from sparksleuth.model.plans import Execution, PlanNode
from sparksleuth.model.units import KIB, round_whole

_STAGE_SIZE = re.compile(r"sizeInBytes=(\d+(?:\.\d+)?) (B|[KMGT]iB).*isRuntime=true")


def shuffled_side(execution: Execution, side: PlanNode) -> tuple[int, PlanNode] | None:
    """The size of a join's input and its exchange, if it comes straight from one."""
    *above, exchange = descend(side, "Sort")
    if operator_of(exchange) != EXCHANGE:
        return None
    size_bytes = execution.metric(exchange, *DATA_BYTES)
    if size_bytes is not None:
        return size_bytes, exchange
    # Photon has no such metric, but Databricks prints what a query stage turned out to hold.
    for node in above:
        if match := _STAGE_SIZE.search(node.text):
            return round_whole(float(match[1]) * KIB ** "BKMGT".index(match[2][0])), exchange
    return None


def lacks_size(place: Place) -> bool:
    if operator_of(place.node) == BROADCAST_EXCHANGE:
        return not place.has_metric(DATA_BYTES)
    return any(
        operator_of(last) == EXCHANGE
        and not place._replace(node=last).has_metric(DATA_BYTES)
        and shuffled_side(place.execution, side) is None
        for side in place.node.children
        for *_, last in [descend(side, "Sort")]
    )
