"""python3 -m tools.capstone5: builds against Debian 13's capstone 5, and tests the decoders.

The packages are unpacked into the cache, never installed. Run it from the repository's root.
"""
import subprocess
import sys
from pathlib import Path

from .guest.archive import extract, open_archive
from .guest.host import ARCHITECTURES, GuestError, cached

HOST = next(architecture for architecture in ARCHITECTURES.values() if architecture.native)
BUILD = Path("build/capstone5")


def unpack(directory: Path) -> None:
    with open_archive("trixie", HOST) as archive:
        for package in ("libcapstone5", "libcapstone-dev"):
            archive.download(package, directory / "package.deb")
            extract(directory / "package.deb", directory)


def check(root: Path) -> int:
    libraries = root / "usr/lib" / HOST.triplet
    sources = sorted(Path("tests/unit/arch").glob("*_test.c"))
    tests = [BUILD / source.with_suffix("") for source in sources]
    # The compiler searches these before the directories that pkg-config names.
    subprocess.run(["make", "-s", f"BUILD={BUILD}", f"CPPFLAGS=-I{root}/usr/include/capstone",
                    f"LDFLAGS=-L{libraries} -Wl,-rpath,{libraries}", *map(str, tests)],
                   check=True)
    for test in tests:
        if "libcapstone.so.5" not in subprocess.check_output(["ldd", test], text=True):
            raise GuestError(f"{test} is not linked against capstone 5\n  remove {BUILD}")
    return max(abs(subprocess.run([test]).returncode) for test in tests)


def main() -> int:
    try:
        return check(cached(f"capstone5-{HOST.name}", unpack))
    except (GuestError, subprocess.CalledProcessError) as error:
        print(f"capstone5: {error}", file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(main())
