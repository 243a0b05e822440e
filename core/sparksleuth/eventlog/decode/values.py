"""Numbers and settings that Spark logs as text."""

from sparksleuth.eventlog.decode.events import JobProperties, LoggedProperties

_MAX_DIGITS = 19


def whole_number(value: object) -> int | None:
    """`None` for a list, an odd string, or the -1 with which Spark marks an unset metric."""
    if type(value) is str:
        return int(value) if value.isdecimal() and len(value) <= _MAX_DIGITS else None
    if type(value) is float and value.is_integer():
        value = int(value)
    return value if type(value) is int and 0 <= value < 10**_MAX_DIGITS else None


def whole_amount(value: object) -> int | None:
    """The same for a column, which holds no larger number than a query's id can be."""
    number = whole_number(value)
    return number if number is None or number < 1 << 62 else None


def execution_id_of(properties: JobProperties | None) -> int | None:
    return whole_amount(properties.execution_id) if properties else None


def as_texts(logged: LoggedProperties) -> dict[str, str]:
    return {
        key: value if isinstance(value, str) else str(value).lower()
        for key, value in logged.items()
        if value is not None
    }


def known_time(epoch_ms: int | None) -> int | None:
    """Early versions log -1 for a time that they do not have."""
    return None if epoch_ms is None or epoch_ms < 0 else epoch_ms
