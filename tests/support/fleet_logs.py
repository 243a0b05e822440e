"""A small copy of a spark.eventLog.dir, with every kind of entry that one holds."""

import gzip
import shutil
import zipfile

from tests.support.paths import FORMATS, LOGS, SMALL_RUN

ROLLING = f"eventlog_v2_{SMALL_RUN}"
READABLE = {
    "driver-killed.zstd.inprogress",
    ROLLING,
    "team a/2026/skew [1].zstd",
    "team a/download.zip",
    "databricks/cluster/eventlog/driver/42",
}
UNREADABLE = {"notes.txt", "empty"}


def write_log_folder(folder):
    context = folder / "databricks/cluster/eventlog/driver/42"
    context.mkdir(parents=True)
    lines = gzip.decompress((FORMATS / f"{SMALL_RUN}.gz").read_bytes()).splitlines(keepends=True)
    (context / "eventlog-2026-01-02--03-00.gz").write_bytes(gzip.compress(b"".join(lines[:20])))
    (context / "eventlog").write_bytes(b"".join(lines[20:]))
    (folder / "team a/2026").mkdir(parents=True)
    shutil.copytree(FORMATS / ROLLING, folder / ROLLING)
    shutil.copy(LOGS / "driver-killed.zstd.inprogress", folder)
    shutil.copy(LOGS / "join-skew.zstd", folder / "team a/2026/skew [1].zstd")
    with zipfile.ZipFile(folder / "team a/download.zip", "w") as archive:
        archive.write(LOGS / "job-failure.zstd", "job-failure.zstd")
    (folder / "notes.txt").write_text("Copied on Monday.\n")
    (folder / "empty").touch()
    (folder / ".notes.txt.crc").write_bytes(b"crc\0")
    (folder / ROLLING / f".appstatus_{SMALL_RUN}.crc").write_bytes(b"crc\0")
    (folder / ".Trash").mkdir()
    (folder / ".Trash/old").touch()
    return folder
