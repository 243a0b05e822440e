"""What a plan node does, whichever engine ran it: Spark, Photon, RAPIDS or Gluten."""

import re
from functools import lru_cache

from sparksleuth.model.plans import PlanNode

SCAN = "Scan"
EXCHANGE = "Exchange"
BROADCAST_EXCHANGE = "BroadcastExchange"
AQE_READ = "AQEShuffleRead"
SHUFFLED_JOINS = frozenset({"SortMergeJoin", "ShuffledHashJoin"})
AGGREGATES = frozenset({"HashAggregate", "ObjectHashAggregate", "SortAggregate"})

_NAME = re.compile(r"(?:Execute )?(?:Photon|Gpu|Velox|CH(?=[A-Z][a-z]))?(\w*)")
_ENGINE_SUFFIX = re.compile(r"(?:Exec)?(?:Transformer)?$")
_PYTHON = re.compile(r"Python|InPandas|InArrow")
_EQUIVALENTS = {
    "FileScan": SCAN,
    "FileSourceScan": SCAN,
    "BatchScan": SCAN,
    "MicroBatchScan": SCAN,
    "HiveTableScan": SCAN,
    "NativeScan": SCAN,
    "ColumnarExchange": EXCHANGE,
    "ShuffleExchange": EXCHANGE,
    "ShuffleExchangeSink": EXCHANGE,
    "ColumnarBroadcastExchange": BROADCAST_EXCHANGE,
    "CustomShuffleReader": AQE_READ,
    "Agg": "HashAggregate",
    "GroupingAgg": "HashAggregate",
    "RegularHashAggregate": "HashAggregate",
    "FlushableHashAggregate": "HashAggregate",
    "TungstenAggregate": "HashAggregate",
    "ShuffledSymmetricHashJoin": "ShuffledHashJoin",
    "ShuffledAsymmetricHashJoin": "ShuffledHashJoin",
    "RunningWindow": "Window",
    "RunningWindowFunction": "Window",
    "WindowFunction": "Window",
    "InputIterator": "InputAdapter",
}


def operator_of(node: PlanNode) -> str:
    """Spark's own name for the operator: `GpuColumnarExchange` gives `Exchange`."""
    return operator_named(node.name)


@lru_cache(maxsize=4096)
def operator_named(node_name: str) -> str:
    match = _NAME.match(node_name)
    assert match
    name = _ENGINE_SUFFIX.sub("", match[1]) or node_name
    return _EQUIVALENTS.get(name, name)


def is_join(operator: str) -> bool:
    return operator.endswith("Join") or operator == "CartesianProduct"


def runs_python(operator: str) -> bool:
    return _PYTHON.search(operator) is not None
