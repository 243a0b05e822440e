"""Advice on running a second copy of a slow task."""

from sparksleuth.detectors.advice.remedy import Remedy, switch_on
from sparksleuth.model.config import Config
from sparksleuth.model.units import format_percent


def speculation_note(config: Config) -> Remedy:
    multiplier = config.text("spark.speculation.multiplier")
    quantile = config.number("spark.speculation.quantile")
    when = "a task that lags"
    if multiplier and quantile is not None:
        when = (
            f"a task that takes over {multiplier}× the median, "
            f"once {format_percent(100 * quantile)} of its stage is done"
        )
    if config.is_on("spark.speculation"):
        return Remedy(f"Speculation is on: Spark runs a second copy of {when}.")
    return switch_on(
        config, "spark.speculation", f"(if the job's writes are safe to repeat) to rerun {when}"
    )
