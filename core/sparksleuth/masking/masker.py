"""Keeps passwords, tokens and keys out of a `Run`."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice

from sparksleuth.masking.assignments import mask_assignments
from sparksleuth.masking.job_patterns import JobPatterns, is_needed_setting
from sparksleuth.masking.names import (
    SPARK_DEFAULT,
    holds_the_secret_itself,
    names_secret_setting,
)
from sparksleuth.masking.shapes import REDACTED, mask_shapes
from sparksleuth.model.config import SPARK_REDACTED, Properties

__all__ = ["REDACTED", "SecretMasker"]

# A shorter value, such as "true", would blank out innocent text wherever it recurs.
_MIN_TRACKED_LENGTH = 8
# A session can set a new token for each query, and each text is searched for all that are kept.
_MOST_TRACKED = 256
_MOST_TRACKED_IN_A_BLOCK = 2048
# These are the application's own, which hold for the whole log.
_FIRST_TRACKED = 128
_CACHE_ENTRIES = 20_000
_DIGITS_AS_ZERO = bytes.maketrans(b"123456789", b"0" * 9)


class SecretMasker:
    """Masks by the rules of one application, which it learns from the settings that it sees."""

    def __init__(self) -> None:
        self._job = JobPatterns()
        self._tracked: dict[str, None] = {}
        self._most_tracked = _MOST_TRACKED
        self._longest_first: list[str] = []
        self._masked: dict[str, str] = {}
        self._harmless_forms: set[bytes] = set()
        self._secret_keys: dict[str, bool] = {}
        self.late_rules = 0
        """Text that was masked at a lower count has not met all patterns and secrets."""

    def learn(self, settings: Mapping[str, str]) -> None:
        """Takes note of the job's patterns, and of secrets that other text may repeat."""
        if self._job.learn(settings):
            self._forget_masked()
        secrets = {
            value: None
            for key, value in settings.items()
            if self._names_secret(key)
            and len(value) >= _MIN_TRACKED_LENGTH
            and value != SPARK_REDACTED
            and holds_the_secret_itself(key)
        }
        if secrets.keys() - self._tracked.keys():
            for value in secrets.keys() & islice(self._tracked, _FIRST_TRACKED, None):
                del self._tracked[value]  # It is still in use, so it goes among the newest.
            self._track(list(self._tracked | secrets))
            self._forget_masked()

    @contextmanager
    def keeping_secrets(self) -> Iterator[None]:
        """For a block that learns from many lines before it masks some texts among them."""
        self._most_tracked = _MOST_TRACKED_IN_A_BLOCK
        try:
            yield
        finally:
            self._most_tracked = _MOST_TRACKED
            if len(self._tracked) > _MOST_TRACKED:
                self._track(list(self._tracked))

    def _track(self, secrets: list[str]) -> None:
        del secrets[_FIRST_TRACKED : _FIRST_TRACKED - self._most_tracked]
        self._tracked = dict.fromkeys(secrets)
        self._longest_first = sorted(self._tracked, key=len, reverse=True)

    def properties(self, logged: Mapping[str, str]) -> Properties:
        """Learns from them too. A secret property leaves only its key behind."""
        self.learn(logged)
        return self._masked_properties(logged)

    def _masked_properties(self, logged: Mapping[str, str]) -> Properties:
        values = {
            key: self._value(key, value)
            for key, value in logged.items()
            if not self._is_secret_property(key, value)
        }
        return Properties(values, frozenset(logged.keys() - values.keys()))

    def properties_again(self, earlier: Properties | None) -> Properties | None:
        """For those that were masked at a lower count of `late_rules`."""
        if earlier is None:
            return None
        again = self._masked_properties(earlier.values)
        if again.values == earlier.values:
            return earlier  # Many queries share it.
        return Properties(again.values, again.masked_keys | earlier.masked_keys)

    def text(self, text: str) -> str:
        """Replaces only the secret's value. Equal texts come back as one shared string."""
        masked = self._masked.get(text)
        if masked is None:
            if len(self._masked) >= _CACHE_ENTRIES:
                self._masked.clear()
            masked = self._masked[text] = self._mask(text)
        return masked

    def texts(self, texts: Sequence[str]) -> tuple[str, ...]:
        known = self._masked
        return tuple([known.get(text) or self.text(text) for text in texts])

    def optional_text(self, text: str | None) -> str | None:
        return (self._masked.get(text) or self.text(text)) if text else None

    def _forget_masked(self) -> None:
        self.late_rules += bool(self._masked or self.late_rules)
        self._masked.clear()

    def _names_secret(self, key: str) -> bool:
        if key not in self._secret_keys:
            self._secret_keys[key] = names_secret_setting(key)
        return self._secret_keys[key]

    def _is_secret_property(self, key: str, value: str) -> bool:
        return (
            value == SPARK_REDACTED
            or self._names_secret(key)
            or SPARK_DEFAULT.search(value) is not None
            or (self._job.judges_names and self._job.hides_setting(key, value))
        )

    def _value(self, key: str, value: str) -> str:
        """A pattern for text, such as one for long numbers, is not meant for a threshold."""
        if self._job.judges_text and is_needed_setting(key, value):
            return self._mask_by_form(value)
        return self.text(value)

    def _mask(self, text: str) -> str:
        job = self._job
        for secret in self._longest_first:
            text = text.replace(secret, REDACTED)
        if job.judges_names:
            text = mask_assignments(mask_shapes(text), job.hides_name)
        else:
            text = self._mask_by_form(text)
        return job.mask(text) if job.judges_text else text

    def _mask_by_form(self, text: str) -> str:
        """Most plan texts differ from an earlier one only in their ids, and need no search."""
        form = text.encode(errors="replace").translate(_DIGITS_AS_ZERO)
        if form in self._harmless_forms:
            return text
        masked = mask_assignments(mask_shapes(text))
        if masked == text:
            if len(self._harmless_forms) >= _CACHE_ENTRIES:
                self._harmless_forms.clear()
            self._harmless_forms.add(form)
        return masked
