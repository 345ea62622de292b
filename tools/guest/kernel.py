"""Debian's cloud kernels, their modules and their debug info."""
import lzma
import re
from pathlib import Path
from typing import Sequence

from .archive import extract, open_archive
from .host import Architecture, GuestError, cached

SUITES = {"5.10": "bullseye", "6.1": "bookworm", "6.12": "trixie"}


def newest(names: set[str], series: str, architecture: Architecture, debug: bool) -> str:
    """Debian drops old versions, and keeps debug packages for few: none can be pinned."""
    pattern = re.compile(rf"linux-image-{re.escape(series)}\..*-cloud-{architecture.debian}")
    usable = [name for name in names
              if pattern.fullmatch(name) and (not debug or f"{name}-dbg" in names)]
    if not usable:
        raise GuestError(f"Debian {SUITES[series]} has no {series} cloud kernel for "
                         f"{architecture.debian}{' with a debug package' if debug else ''}")
    return max(usable, key=lambda name: [int(number) for number in re.findall(r"\d+", name)])


class Kernel:
    def __init__(self, series: str, architecture: Architecture, debug: bool = False):
        def fill(directory: Path) -> None:
            with open_archive(SUITES[series], architecture) as archive:
                name = newest(archive.names("linux-image-"), series, architecture, debug)
                archive.download(name, directory / "image.deb")
                if debug:
                    archive.download(f"{name}-dbg", directory / "debug.deb")
            extract(directory / "image.deb", directory)
            (directory / "image.deb").unlink()

        self.directory = cached(f"linux-{series}-{architecture.name}{'-dbg' * debug}", fill)
        self.image = next(self.directory.glob("boot/vmlinuz-*"))
        self.release = self.image.name.removeprefix("vmlinuz-")

    def modules(self, names: Sequence[str]) -> dict[str, bytes]:
        """These modules and the ones that they need, in the order of loading."""
        found: dict[str, bytes] = {}
        for name in names:
            path = next(self.directory.rglob(f"{name}.ko*"), None)
            if not path:
                raise GuestError(f"Linux {self.release} has no module {name}")
            content = path.read_bytes()
            if path.suffix == ".xz":
                content = lzma.decompress(content)
            needed = re.search(rb"\0depends=([^\0]+)", content)
            found |= self.modules(needed[1].decode().split(",") if needed else [])
            found[name] = content
        return found

    def debug_files(self, modules: Sequence[str] = ()) -> Path:
        """What /usr/lib/debug would hold for vmlinux and these modules."""
        patterns = ["*/debug/boot/vmlinux-*", *(f"*/{name}.ko" for name in modules)]
        name = "-".join([self.directory.name, self.release, *sorted(modules)])
        return cached(name, lambda directory: extract(self.directory / "debug.deb", directory,
                                                      patterns)) / "usr/lib/debug"
