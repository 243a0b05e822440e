"""Advice on the heap in which tasks run."""

from sparksleuth.detectors.advice.remedy import Remedy, increase
from sparksleuth.model.config import Config


def heap_key(config: Config) -> str:
    """In local mode tasks run inside the driver, and spark.executor.memory does nothing."""
    return "spark.driver.memory" if config.is_local_master else "spark.executor.memory"


def ease_garbage_collection(config: Config) -> Remedy:
    return Remedy(
        "Allocate less: prefer built-in functions to UDFs, and primitive types to objects."
    ) + increase(config, heap_key(config), "if that is not enough")
