"""Keeps passwords, tokens and keys out of a `Run`."""

import re
from collections.abc import Mapping

from sparksleuth.model.config import SPARK_REDACTED, Properties

REDACTED = "[redacted]"

# Spark's own default for spark.redaction.regex. It judges keys and values alike.
_SPARK_DEFAULT = re.compile(r"secret|password|token|access[.]?key", re.IGNORECASE)
# These count only as whole words: "bypassMergeThreshold" and "assignment" are no secrets.
_SECRET_WORD = re.compile(
    r" (?:passwd|pwd|pass|passphrase|sas|sig|signature|credentials?"
    r"|(?:api|account|private|access) ?key) "
)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
# Text without any of these cannot hold a secret, and skips the slower patterns.
_HINTS = ("@", "pass", "pwd", "secret", "token", "sig", "sas", "credential", "bearer", "basic ")
_KEY_HINT = re.compile(r"key(?:(?<=[._-]key)|(?<=apikey)|(?<=(?:ess|unt|ate)key))")

_ASSIGNMENT = re.compile(
    r"""(?<![\w.$-])(?P<key>[\w.$-]{1,200}+)
        (?: \\?["']?[ ]?(?:=>|=|->)[ ]?     # key=value, key -> value
          | \\?["'][ ]?:[ ]?                # "key": value
          | (?P<prose>:[ ])                 # key: value
          | \\?["']?[ ](?=["'])             # OPTIONS (key 'value')
          | (?P<flag>[ ])(?!-) )            # --key value
    """,
    re.VERBOSE,
)
_VALUE = re.compile(
    r"""\\?(?P<quote>["'])(?P<quoted>[^\n]*?)\\?(?:(?P=quote)|$)"""
    r"""|(?P<bare>\{[^}\n]*\}|[^\s&;"']*[^\s&;"',)\]}])""",
    re.MULTILINE,
)
_THROWABLE = re.compile(r"\$|(?:Exception|Error)$")
_CREDENTIALS = re.compile(
    r"(?<=://)[^\s/:@]{0,256}:[^\s/]{1,512}(?=@)"
    r"|(?<=jdbc:oracle:thin:)[^\s@/]+/\S{1,512}(?=@)|(?<=jdbc:oracle:oci:)[^\s@/]+/\S{1,512}(?=@)"
    r"|(?:(?<=\bbearer )|(?<=authorization: basic ))[\w.~+/=-]{8,}",
    re.IGNORECASE,
)
# A shorter value, such as "true", would blank out innocent text wherever it recurs.
_MIN_TRACKED_LENGTH = 8
_CACHE_ENTRIES = 20_000


class SecretMasker:
    """Masks by the rules of one application, which it learns from the application's properties."""

    def __init__(self) -> None:
        self._job_pattern: re.Pattern[str] | None = None
        self._masks_every_property = False
        self._known_secrets: list[str] = []
        self._masked: dict[str, str] = {}

    def learn(self, spark_properties: Mapping[str, str]) -> None:
        job_regex = spark_properties.get("spark.redaction.regex", SPARK_REDACTED)
        if job_regex != SPARK_REDACTED:
            try:
                self._job_pattern = re.compile(job_regex)
            except (re.error, OverflowError):
                self._masks_every_property = True
        secrets = {
            value
            for key, value in spark_properties.items()
            if len(value) >= _MIN_TRACKED_LENGTH and value != SPARK_REDACTED and _names_secret(key)
        }
        self._known_secrets = sorted({*self._known_secrets, *secrets}, key=lambda s: (-len(s), s))
        self._masked.clear()

    def properties(self, logged: Mapping[str, str]) -> Properties:
        """A secret property leaves only its key behind."""
        values = {
            key: self.text(value)
            for key, value in logged.items()
            if not self._is_secret_property(key, value)
        }
        return Properties(values, frozenset(logged.keys() - values.keys()))

    def text(self, text: str) -> str:
        """Replaces only the secret's value. Equal texts come back as one shared string."""
        masked = self._masked.get(text)
        if masked is None:
            if len(self._masked) >= _CACHE_ENTRIES:
                self._masked.clear()
            masked = self._masked[text] = self._mask(text)
        return masked

    def optional_text(self, text: str | None) -> str | None:
        return self.text(text) if text else None

    def _is_secret_property(self, key: str, value: str) -> bool:
        return (
            self._masks_every_property
            or value == SPARK_REDACTED
            or self._is_secret_key(key)
            or _SPARK_DEFAULT.search(value) is not None
            or (self._job_pattern is not None and self._job_pattern.search(value) is not None)
        )

    def _is_secret_key(self, key: str) -> bool:
        return _names_secret(key) or (
            self._job_pattern is not None and self._job_pattern.search(key) is not None
        )

    def _mask(self, text: str) -> str:
        for secret in self._known_secrets:
            text = text.replace(secret, REDACTED)
        if not self._may_hold_secret(text):
            return text
        return self._mask_assignments(_CREDENTIALS.sub(REDACTED, text))

    def _may_hold_secret(self, text: str) -> bool:
        lowered = text.lower()
        for hint in _HINTS:
            if hint in lowered:
                return True
        return _KEY_HINT.search(lowered) is not None or (
            self._job_pattern is not None and self._job_pattern.search(text) is not None
        )

    def _mask_assignments(self, text: str) -> str:
        pieces: list[str] = []
        copied = 0
        for assignment in _ASSIGNMENT.finditer(text):
            key = assignment["key"]
            if (
                assignment.start() < copied
                or (assignment["flag"] and not key.startswith("--"))
                or (assignment["prose"] and _THROWABLE.search(key))
                or text.startswith((SPARK_REDACTED, REDACTED), assignment.end())
                or not self._is_secret_key(key)
            ):
                continue
            if value := _VALUE.match(text, assignment.end()):
                start, end = value.span("bare" if value["bare"] else "quoted")
                pieces += (text[copied:start], REDACTED)
                copied = end
        return "".join((*pieces, text[copied:]))


def _names_secret(key: str) -> bool:
    words = f" {' '.join(_WORD.findall(key)).lower()} "
    return bool(_SPARK_DEFAULT.search(key) or _SECRET_WORD.search(words))
