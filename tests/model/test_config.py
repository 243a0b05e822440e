import pytest

from sparksleuth.model.config import Config, Properties, parse_version


@pytest.mark.parametrize(
    ("key", "version", "default"),
    [
        ("spark.sql.adaptive.enabled", "3.1.1.119", "false"),
        ("spark.sql.adaptive.enabled", "3.2.0", "true"),
        ("spark.sql.adaptive.enabled", None, None),
        ("spark.sql.adaptive.skewJoin.enabled", "2.4.8", None),
        ("spark.sql.adaptive.skewJoin.enabled", "3.0.1-amzn-0", "true"),
        ("spark.speculation.multiplier", "3.5.3", "1.5"),
        ("spark.speculation.multiplier", "4.0.0-preview2", "3"),
        ("spark.sql.shuffle.partitions", None, "200"),
        ("spark.executor.instances", "4.1.0", None),
    ],
)
def test_defaults_follow_the_version(key, version, default):
    assert Config(parse_version(version), Properties()).text(key) == default


def test_a_query_setting_beats_the_applications_which_beats_the_default():
    key = "spark.sql.shuffle.partitions"
    config = Config((3, 5), Properties({key: " 64 "}))
    assert Config((3, 5), None).setting(key) == ("200", "default")
    assert config.for_query(Properties(masked_keys=frozenset({key}))).setting(key) == ("64", "app")
    assert config.for_query(Properties({key: "8"})).setting(key) == ("8", "query")


@pytest.mark.parametrize(
    ("text", "size_bytes", "size_mib"),
    [
        ("10MB", 10 << 20, 10),
        ("2G", 2 << 30, 2048),
        ("512", 512, 512),
        ("-1", -1, None),
        ("auto", None, None),
    ],
)
def test_sizes(text, size_bytes, size_mib):
    config = Config(None, Properties({"size": text}))
    assert (config.size_bytes("size"), config.size_mib("size")) == (size_bytes, size_mib)
