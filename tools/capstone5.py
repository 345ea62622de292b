"""Prints the directory where Debian 13's capstone 5 is unpacked, for `make test-capstone5`.

The packages go into the cache on first use, and are never installed.
"""
import sys
from pathlib import Path

from .guest.archive import extract, open_archive
from .guest.host import ARCHITECTURES, GuestError, cached

HOST = next(architecture for architecture in ARCHITECTURES.values() if architecture.native)


def unpack(directory: Path) -> None:
    with open_archive("trixie", HOST) as archive:
        for package in ("libcapstone5", "libcapstone-dev"):
            archive.download(package, directory / "package.deb")
            extract(directory / "package.deb", directory)


if __name__ == "__main__":
    try:
        print(cached(f"capstone5-{HOST.name}", unpack))
    except GuestError as error:
        sys.exit(f"capstone5: {error}")
