"""Where the tests find logs."""

from pathlib import Path

import pytest

LOGS = Path(__file__).parent.parent / "logs"
LAB_LOGS = sorted(path for path in LOGS.iterdir() if path.is_file() and path.suffix != ".md")
PAYOUTS = LOGS / "payouts" / "seller-payouts.zstd"
FORMATS = LOGS / "formats"
SMALL_RUN = "local-1798214989314"
CORPUS = LOGS.resolve().parents[1].parent / "shared" / "corpus"  # The clone may be a drive.

needs_corpus = pytest.mark.skipif(not CORPUS.is_dir(), reason="the corpus is not beside the clone")


def public_logs():
    return [
        path
        for path in sorted(CORPUS.glob("public/*"))
        if path.name != "expected" and path.suffix not in (".md", ".txt")
    ]


def swept(paths):
    """As parameters. The quick tests take a slow, a failed and an unfinished log of them."""
    quick = ("join-skew.zstd", "job-failure.zstd", "driver-killed.zstd.inprogress")
    return [
        pytest.param(path, id=path.name, marks=() if path.name in quick else pytest.mark.sweep)
        for path in paths
    ]


def thinned(paths, step):
    """As parameters. The quick tests take one in every `step`, and the sweep the others."""
    return [
        pytest.param(path, id=path.name, marks=pytest.mark.sweep if place % step else ())
        for place, path in enumerate(paths)
    ]
