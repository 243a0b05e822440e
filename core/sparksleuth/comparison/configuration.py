"""How the settings of two runs differ."""

import re
from dataclasses import dataclass

from sparksleuth.comparison.options import CompareOptions
from sparksleuth.model.config import Properties
from sparksleuth.model.run import Run

# Spark and its cluster managers give these a new value at every launch.
_SET_AT_LAUNCH = re.compile(
    r"spark\.(?:app\.(?:id|attempt\.id|startTime|submitTime|initial\.\w+\.urls)"
    r"|driver\.(?:host|port|bindAddress|appUIAddress)|ui\.(?:port|proxyBase)"
    r"|yarn\.app\.(?:id|attemptId|container\.log\.dir)|repl\.class\.(?:uri|outputDir)"
    r"|fileserver\.uri|(?:externalBlock|tachyon)Store\.folderName"
    r"|kubernetes\.(?:driver\.pod\.name|executor\.podNamePrefix)"
    r"|executorEnv\.SPARK_DRIVER_POD_IP"
    r"|kubernetes\.\w+\.label\.sparkoperator\.k8s\.io/submission-id"
    r"|.*\.AmIpFilter\.param\.PROXY_URI_BASES)"
)


@dataclass(frozen=True)
class ConfDifference:
    key: str
    baseline: str | None
    candidate: str | None
    """`None` where it is not set."""


@dataclass(frozen=True)
class ConfComparison:
    equal: bool | None
    """`None` when a log has no properties."""
    differences: tuple[ConfDifference, ...] = ()
    ignored_keys: tuple[str, ...] = ()
    """Those that differ, and do not count."""
    withheld_keys: tuple[str, ...] = ()


def compare_conf(baseline: Run, candidate: Run, options: CompareOptions) -> ConfComparison:
    if baseline.spark_properties is None or candidate.spark_properties is None:
        return ConfComparison(None)
    before = _settings(baseline, baseline.spark_properties, options.secret_conf)
    after = _settings(candidate, candidate.spark_properties, options.secret_conf)
    withheld = before.masked_keys | after.masked_keys
    differences, ignored = [], []
    for key in sorted({*before.values, *after.values} - withheld):
        old, new = before.values.get(key), after.values.get(key)
        if old == new:
            continue
        if _SET_AT_LAUNCH.fullmatch(key) or any(re.search(p, key) for p in options.ignored_conf):
            ignored.append(key)
        else:
            differences.append(ConfDifference(key, old, new))
    return ConfComparison(
        not differences, tuple(differences), tuple(ignored), tuple(sorted(withheld))
    )


def _settings(run: Run, logged: Properties, secret: re.Pattern[str] | None) -> Properties:
    """With what the code gave to `spark.conf.set`, which only its queries log."""
    own: dict[str, set[str]] = {}
    masked = set(logged.masked_keys)
    for modified in (each.modified_properties for each in run.executions):
        if modified is not None:
            masked.update(key for key in modified.masked_keys if key.startswith("spark.sql."))
            for key, value in modified.values.items():
                if key.startswith("spark.sql."):
                    own.setdefault(key, set()).add(value)
    if secret:
        every = (*logged.values.items(), *((key, v) for key, each in own.items() for v in each))
        masked.update(key for key, value in every if secret.search(key) or secret.search(value))
    joined = {key: ", ".join(sorted(values)) for key, values in own.items()}
    return Properties({**logged.values, **joined}, frozenset(masked))
