"""Keeps passwords, tokens and keys out of a `Run`."""

import re
from collections.abc import Mapping

from sparksleuth.model.config import SPARK_REDACTED, Properties
from sparksleuth.model.patterns import lazy_pattern

REDACTED = "[redacted]"

# Spark's own default for spark.redaction.regex. It judges keys and values alike.
_SPARK_DEFAULT = lazy_pattern(r"secret|password|token|access[.]?key", re.IGNORECASE)
# These count only as whole words: "bypassMergeThreshold" and "assignment" are no secrets.
_SECRET_WORD = lazy_pattern(
    r" (?:[a-z]*passwd|[a-z]*pwd|pass|dbpass|passphrase|sas|sig|signature|credentials?"
    r"|(?:api|account|private|access) ?key) "
)
_WORD = lazy_pattern(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
# Text without any of these names no secret, and skips the slower patterns.
_NAME_HINTS = ("pass", "pwd", "secret", "token", "sig", "sas", "credential")
_KEY_HINT = lazy_pattern(r"key(?:(?<=[._-]key)|(?<=apikey)|(?<=(?:ess|unt|ate)key))")

# Every scan that can fail is bounded, so that time grows only in step with the text.
_ASSIGNMENT = lazy_pattern(
    r"""(?<![\w.$-])(?P<opening>(?<=\()(?<!\w\())?+(?P<key>(?P<dashes>--)?+[\w.$-]{1,200}+)
        (?: (?:\\?["']\]?)?[ \t]{0,40}+(?:=>|=(?!=)|->)[ \t]{0,40}+   # key=value, key -> value
          | \\?["'][ \t]{0,40}+:[ \t]{0,40}+                          # "key": value
          | (?P<prose>:[ \t]{1,40}+)                                  # key: value
          | (?P<argument>\\?["'],\s{0,40}+)(?=\\?["'])                # .option("key", "value")
          | \\?["']?[ ](?=\\?["'])                                    # OPTIONS (key 'value')
          | (?P<tight>:(?![\s:/])                                       # key:value
              | (?(opening),(?![\s#]|\w++,[\w,]++\))|(?!)) )            # (key,value)
          | (?(dashes)[ ]{1,40}+(?!-)|(?!)) )                         # --key value
    """,
    re.VERBOSE,
)
# Schemas, addresses and lists of columns have the tight forms too, so those need a plainer key.
_PLAINLY_SECRET = lazy_pattern(
    r"(?:password|passwd|pwd|passphrase|secret|token|(?:api|access|account|private|secret).?key)$",
    re.IGNORECASE,
)
_FIELD_TYPE = lazy_pattern(
    r"(?:string|binary|boolean|(?:tiny|small|big)?int|integer|long|float|double|date|void|variant"
    r"|timestamp(?:_ntz)?|vector|interval)(?![^\s,>)\]])"
    r"|(?:struct|array|map)<|(?:decimal|varchar|char)\(|[a-z]{0,13}\.\.\."
)
_PAIRED_VALUE = lazy_pattern(r"[^\n]{1,512}?(?=\)(?![^\s,.;)\]\"']))")
_SETTER = lazy_pattern(r"""(?:option|set\w*|config|put)\(\s*\\?["']\Z""")
_SETTER_CHARACTERS = 60
_VALUE = lazy_pattern(
    r"""[bfru]?(?: \\(?P<escaped>["'])(?P<within_text>[^\n]*?)(?:\\(?P=escaped)|$)
                 | (?P<quote>["'])(?P<quoted>(?:\\.|[^\n])*?)(?:(?P=quote)|$) )
      | (?P<bare>\{[^{}\n]{0,512}+\}|[^\s&;"']*[^\s&;"',)\]}])
    """,
    re.MULTILINE | re.VERBOSE,
)
_THROWABLE = lazy_pattern(r"\$|(?:Exception|Error)$")
# Secrets that need no key, each after the text without which it is not searched for.
_CREDENTIALS = tuple(
    (hint, lazy_pattern(pattern, re.IGNORECASE))
    for hint, pattern in (
        ("@", r"(://)[^\s/:@]{0,256}+:[^\s/]{1,512}(?=@)"),
        ("@", r"(://(?<=s3[an]://))\w{1,128}+:[\w/+=%]{1,512}+(?=@)"),  # AWS keys hold slashes.
        ("@", r"(://(?<=https://))[\w-]{20,512}+(?=@)"),  # A token as the user.
        ("jdbc:oracle:", r"(jdbc:oracle:(?:thin|oci):)[^\s@/]{1,128}+/\S{1,512}(?=@)"),
        ("bearer ", r"(\bbearer )[\w.~+/=-]{8,}"),
        ("basic ", r"""(authorization: basic |["']basic (?=[\w+/=]+["']))[\w.~+/=-]{8,}"""),
        ("identified by ", r"""(identified by ["'])[^"'\n]+"""),
        ("password%3d", r"""(password%3d)(?:(?!%26|%3b)[^\s&;"'])+"""),
        ("-----begin", r"()-{5}BEGIN[ A-Z]{1,20}KEY-{5}[\w\s+/=\\]+(?:-{5}END[ A-Z]+-{5})?"),
    )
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
            except (re.error, OverflowError, RecursionError, ValueError):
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
        lowered = text.lower()
        for hint, pattern in _CREDENTIALS:
            if hint in lowered:
                text = pattern.sub(rf"\1{REDACTED}", text)
        return self._mask_assignments(text) if self._may_name_secret(lowered) else text

    def _may_name_secret(self, lowered: str) -> bool:
        for hint in _NAME_HINTS:
            if hint in lowered:
                return True
        # The job's pattern is meant for keys: it may be anchored, or slow on a long text.
        return self._job_pattern is not None or _KEY_HINT.search(lowered) is not None

    def _mask_assignments(self, text: str) -> str:
        pieces: list[str] = []
        copied = 0
        for assignment in _ASSIGNMENT.finditer(text):
            key = assignment["key"]
            if (
                assignment.start() < copied
                or (assignment["prose"] and _THROWABLE.search(key))
                or text.startswith((SPARK_REDACTED, REDACTED), assignment.end())
                or not self._is_secret_key(key)
                or (assignment["argument"] and not _follows_setter(text, assignment.start()))
                or (assignment["tight"] and not _is_tight_secret(text, assignment))
            ):
                continue
            pattern = _PAIRED_VALUE if assignment["tight"] == "," else _VALUE
            if value := pattern.match(text, assignment.end()):
                start, end = value.span(value.lastgroup or 0)
                pieces += (text[copied:start], REDACTED)
                copied = end
        return "".join((*pieces, text[copied:]))


def _follows_setter(text: str, position: int) -> bool:
    """In `select("token", "user")` the second argument is no secret."""
    return _SETTER.search(text, max(0, position - _SETTER_CHARACTERS), position) is not None


def _is_tight_secret(text: str, assignment: re.Match[str]) -> bool:
    key, start = assignment["key"], assignment.start()
    if not _PLAINLY_SECRET.search(key):
        return False
    if assignment["tight"] == ",":
        return key.lower() != "token"  # A common column, as in `(token,count)`.
    is_in_address = text.endswith(("/", ":", "@"), 0, start)
    return not is_in_address and not _FIELD_TYPE.match(text, assignment.end())


def _names_secret(key: str) -> bool:
    words = f" {' '.join(_WORD.findall(key)).lower()} "
    return bool(_SPARK_DEFAULT.search(key) or _SECRET_WORD.search(words))
