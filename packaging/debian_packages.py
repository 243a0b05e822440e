"""Which Debian packages a bundle's libraries come from, and which it needs."""

import re
import subprocess
from collections.abc import Iterable
from pathlib import Path


def packages_with(libraries: Iterable[str]) -> list[str]:
    """Fails if one is not installed."""
    patterns = [f"*/lib/*-linux-gnu*/{library}" for library in libraries]
    lines = subprocess.check_output(["dpkg-query", "--search", *patterns], text=True).splitlines()
    return sorted({line.partition(":")[0] for line in lines if not line.startswith("diversion")})


def depends(bundle: Path) -> str:
    """Unlike dpkg-shlibdeps, this leaves out the system libraries that the bundle has itself."""
    binaries = [file for file in bundle.rglob("*.so*") if re.search(r"\.so[.\d]*$", file.name)]
    headers = subprocess.check_output(["objdump", "--private-headers", *binaries], text=True)
    needed = set(re.findall(r"NEEDED +(\S+)", headers)) - {file.name for file in binaries}
    glibc_minor = max(map(int, re.findall(r"GLIBC_2\.(\d+)", headers)))
    others = [package for package in packages_with(needed) if package != "libc6"]
    return ", ".join([f"libc6 (>= 2.{glibc_minor})", *others])
