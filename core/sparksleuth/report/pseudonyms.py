"""Finds hosts, application ids and users in text, and gives each a stable stand-in."""

import re
from collections.abc import Iterable, Iterator
from itertools import count

from sparksleuth.model.run import Run

USER = "redacted-user"

_PSEUDONYM = r"(?<![\w-])(?:host|app)-\d{1,6}(?![\w-])"
_IS_PSEUDONYM = re.compile(_PSEUDONYM).fullmatch
_NAME = r"[A-Za-z0-9_](?:[\w.-]*[A-Za-z0-9])?"
_IPV6 = r"\[[0-9A-Fa-f:]{2,45}\]"
_YARN_ID = re.compile(r"(?:application|appattempt|container(?:_e\d+)?)_(\d{10,}_\d+)")
_STANDALONE_ID = re.compile(r"\bapp-\d{14}-\d{4,}")
_ADDRESS = re.compile(
    # A library's four-part version is no address.
    r"(?<![\d.])(?<!version=)(?:\d{1,3}\.){3}\d{1,3}(?!\.?\d|(?:-src)?\.(?:jar|zip|tar|tgz)\b)"
    r"|\bip(?:-\d{1,3}){4}(?:\.[a-z0-9-]+)*"
    r"|(?<=\w@)[a-z0-9-]+(?:\.[a-z0-9-]+)+"
)
_URL_HOST = re.compile(
    rf"(?:://(?!https?://)(?:[^\s/@]*@)?|jdbc:oracle:\w+:[^\s@]{{0,256}}@/*)({_NAME}|{_IPV6})"
)
_HOST_WITH_PORT = re.compile(rf"\s*({_NAME}|{_IPV6}):\d{{2,5}}\s*")
_HOST_KEY = re.compile(r"(?:^|[._])(?:hosts?|hostname)$", re.IGNORECASE)
_USERS = re.compile(
    r"(?<=://)[^\s/@\[]+(?=@)"
    r"|(?:(?<=/user/)|(?<=/home/)|(?<=/Users/)|(?<=\\Users\\))[^\s/\\,;:\"'\])]+"
    r"|(?:(?<=\buser=)|(?<=\busername=)|(?<=user\.name=))[^\s&;,\"'\])]+"
    r"|(?<![\w.+-])[\w.+-]{1,64}(?=@host-\d)",
    re.IGNORECASE,
)
_CUT_SHORT = re.compile(r"(?<![\w.-])[\w.-]{6,}?(?=\.\.\.)")
# Such a name cannot be an ordinary word, so it is replaced even inside a longer one.
_IS_DISTINCTIVE = re.compile(r"(?=.{5}).*[\d.:_-]").match


class Pseudonyms:
    def __init__(self, run: Run, texts: Iterable[tuple[str, str]]) -> None:
        """`texts` is all that will be redacted, each with the key under which it stands."""
        properties = run.spark_properties.values.items() if run.spark_properties else ()
        logged = {*properties, *_table_texts(run), ("spark.app.id", run.app.id or "")}
        hosts, url_hosts, applications = set(run.hosts), set[str](), set[str]()
        for key, text in {*texts, *logged}:
            for names_found, finds in (
                (applications, _applications_in(key, text)),
                (hosts, _hosts_in(key, text)),
                (url_hosts, _URL_HOST.findall(text)),
            ):
                # A machine can really be called host-7; only the log tells it from our stand-in.
                names_found.update(
                    name for name in finds if (key, text) in logged or not _IS_PSEUDONYM(name)
                )
        # A four-part version is no address.
        hosts.discard(run.app.spark_version or "")
        self._names = _numbered("host", hosts | url_hosts) | _numbered("app", applications)
        self.application = self._names.get((run.app.id or "").lower(), run.app.id or "app-0")

        # A bucket called "data" is replaced in URLs only. A machine goes by its first label too.
        anywhere = {
            name.lower() for name in (*hosts, *applications, *filter(_IS_DISTINCTIVE, url_hosts))
        }
        for host in sorted(anywhere & self._names.keys()):
            label = host.partition(".")[0]
            if _IS_DISTINCTIVE(label) and not label.isdecimal():
                self._names.setdefault(label, self._names[host])
                anywhere.add(label)
        names = sorted(anywhere & self._names.keys(), key=lambda name: (-len(name), name))
        self._pattern = re.compile("|".join((_PSEUDONYM, *map(_pattern_of, names))), re.IGNORECASE)
        self._applied: dict[str, str] = {}

    def apply(self, text: str) -> str:
        if text not in self._applied:
            result = _URL_HOST.sub(self._replace_url_host, text)
            result = self._pattern.sub(lambda match: self._name_for(match[0]), result)
            result = _YARN_ID.sub(lambda match: self._name_for(f"application_{match[1]}"), result)
            result = _CUT_SHORT.sub(self._replace_beginning, result)
            self._applied[text] = _USERS.sub(USER, result)
        return self._applied[text]

    def _name_for(self, name: str) -> str:
        return self._names.get(name.lower(), name)

    def _replace_url_host(self, match: re.Match[str]) -> str:
        return match[0].removesuffix(match[1]) + self._name_for(match[1])

    def _replace_beginning(self, match: re.Match[str]) -> str:
        """Spark, and we, cut long text short, and the cut can fall inside a name."""
        beginning = match[0].lower()
        if not _IS_DISTINCTIVE(beginning) or _IS_PSEUDONYM(beginning):
            return match[0]
        return next((v for k, v in self._names.items() if k.startswith(beginning)), match[0])


def _table_texts(run: Run) -> Iterator[tuple[str, str]]:
    """What the tables show and the report may not."""
    texts = (
        *(text for job in run.jobs for text in (job.description, job.group, job.call_site)),
        *(stage.name for stage in run.stages),
        *(execution.description for execution in run.executions),
        *(node.name for query in run.executions if query.plan for node in query.plan.nodes),
    )
    return (("", text) for text in set(texts) if text)


def _applications_in(key: str, text: str) -> Iterator[str]:
    yield from (f"application_{number}" for number in _YARN_ID.findall(text))
    yield from _STANDALONE_ID.findall(text)
    if key == "spark.app.id" and text:
        yield text


def _hosts_in(key: str, text: str) -> Iterator[str]:
    yield from _ADDRESS.findall(text)
    is_host_key = _HOST_KEY.search(key)
    # A port makes a host only in a property: our own keys, such as stage:12, look the same.
    for item in text.split(",") if is_host_key or "." in key else ():
        if match := _HOST_WITH_PORT.fullmatch(item):
            yield match[1]
        elif is_host_key and re.fullmatch(_NAME, item.strip()):
            yield item.strip()


def _pattern_of(name: str) -> str:
    if _IS_PSEUDONYM(name):
        return rf"{name}(?!\d)"
    if _IS_DISTINCTIVE(name):
        return re.escape(name)
    return rf"(?<![\w.-]){re.escape(name)}(?![\w-]|\.\w)"


def _numbered(prefix: str, names: Iterable[str]) -> dict[str, str]:
    """In natural order, so worker-2 comes before worker-10."""
    lowered = {name.lower() for name in names if name}
    taken = {name.partition(".")[0] for name in lowered}
    free = (f"{prefix}-{number}" for number in count(1) if f"{prefix}-{number}" not in taken)
    return dict(zip(sorted(lowered, key=_natural_order), free, strict=False))


def _natural_order(name: str) -> tuple[str, str]:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(24), name), name
