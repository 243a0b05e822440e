"""What stays of an application's name from one run of a job to the next."""

import re

_MONTH_OR_DAY = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
    r"|(?:mon|tues|wednes|thurs|fri|satur|sun)day|mon|tue|wed|thu|fri|sat|sun)"
)
_VARYING = re.compile(
    r"""
    (?<![a-z0-9])(?:
        [0-9a-f]{8}(?:[-_][0-9a-f]{4}){3}[-_][0-9a-f]{12}
        | (?=[a-f]*\d)[0-9a-f]{7,}                  # a hash
        | \d+(?:t\d+)?z?                            # a number, or part of a timestamp
        | (?=[a-z0-9]{5})[a-z]*\d+[a-z]+\d[a-z0-9]* # a random suffix
    )(?![a-z0-9])
    # A short number in a word is part of the name, as in q17 or s3, unless the word counts runs.
    | \d{4,}
    | (?:(?<=run)|(?<=batch)|(?<=attempt)|(?<=try)|(?<=build))\d+
    """,
    re.IGNORECASE | re.VERBOSE,
)
_DATE_WORD = rf"(?<![a-z]){_MONTH_OR_DAY}(?![a-z])"
_BETWEEN = r"[-_.,:/+ ]"
_STRETCH = re.compile(
    rf"(?:{_DATE_WORD}{_BETWEEN}+){{0,2}}\#(?:{_BETWEEN}*(?:\#|{_DATE_WORD}))*", re.IGNORECASE
)
_LONGEST_NAME = 500
_WORDS = re.compile(r"[^\W_]+")
# What shells, notebooks, gateways and schedulers call an application that nobody named.
_GENERAL_NAMES = frozenset(
    (
        *("", "pyspark shell", "pysparkshell", "spark shell", "databricks shell", "sparkr"),
        *("sparklyr", "sparksql", "spark sql", "livy session", "remotesparkmagics", "zeppelin"),
        *("spark connect server", "thrift jdbc odbc server", "hive on spark", "arrow spark"),
        *("spark", "pyspark", "app", "application", "myapp", "my app", "main", "main py", "test"),
        *("job", "spark job", "spark app", "sparkapp", "spark application", "default"),
    )
)


def job_name(app_name: str | None) -> str:
    """With `#` for each date, id or counter."""
    name = " ".join((app_name or "")[:_LONGEST_NAME].split())
    return _STRETCH.sub("#", _VARYING.sub("#", name))


def is_general(name: str) -> bool:
    """Whether unrelated work commonly goes by this `job_name`."""
    return " ".join(_WORDS.findall(name.casefold())) in _GENERAL_NAMES
