"""The two ways in which loading a log ends without a run."""


class LogError(Exception):
    """The input is no readable event log. The message names the cause and the next step."""


class LoadCancelledError(Exception):
    """The caller asked to stop."""
