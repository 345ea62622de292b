"""Debian's packages for any release and architecture, without touching this machine's apt state."""
import contextlib
import functools
import hashlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Iterator, Sequence

from .host import ARCHITECTURES, Architecture, GuestError, cached, program, run

KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


@functools.cache
def mirrors() -> dict[str, str]:
    """The mirrors that this machine's apt uses, by the label of their Release file."""
    targets = run("apt-get", "indextargets", "--format", "$(LABEL)|$(REPO_URI)")
    found = dict(line.split("|", 1) for line in targets.splitlines())
    if "Debian" not in found:
        raise GuestError("apt knows no Debian mirror\n  add one, and run apt-get update")
    return found


def host_release() -> str:
    return run("sh", "-c", '. /etc/os-release && echo "$VERSION_CODENAME"').strip()


def source(suite: str, kind: str = "deb") -> str:
    return f"{kind} [signed-by={KEYRING}] {mirrors()['Debian']} {suite} main"


class Archive:
    def __init__(self, state: Path, suite: str, architecture: Architecture, kind: str = "deb"):
        (state / "lists/partial").mkdir(parents=True)
        (state / "sources.list").write_text(source(suite, kind) + "\n")
        self.configuration = state / "apt.conf"
        self.configuration.write_text(f"""
            #clear APT::Update;
            #clear APT::Architectures;
            APT::Architecture "{architecture.debian}";
            APT::Architectures {{ "{architecture.debian}"; }};
            APT::Update::Error-Mode "any";
            Acquire::Languages "none";
            Acquire::Retries "3";
            Dir::Cache "{state}";
            Dir::Cache::pkgcache "pkgcache.bin";
            Dir::State::lists "{state}/lists";
            Dir::State::status "/dev/null";
            Dir::Etc::sourcelist "{state}/sources.list";
            Dir::Etc::sourceparts "-";
        """)
        run("apt-get", "-c", self.configuration, "update")

    def names(self, prefix: str) -> set[str]:
        return set(run("apt-cache", "-c", self.configuration, "pkgnames", prefix).split())

    def download(self, package: str, destination: Path) -> None:
        print(f"downloading {package}", file=sys.stderr)
        run("apt-get", "-c", self.configuration, "download", package, cwd=destination.parent)
        next(destination.parent.glob(f"{package}_*.deb")).rename(destination)


@contextlib.contextmanager
def open_archive(suite: str, architecture: Architecture) -> Iterator[Archive]:
    with tempfile.TemporaryDirectory(prefix="dtlive-apt-") as state:
        yield Archive(Path(state), suite, architecture)


def extract(package: Path, directory: Path, patterns: Sequence[str] = ()) -> None:
    """Unpacks the members that match, or all of them."""
    with subprocess.Popen([program("dpkg-deb"), "--fsys-tarfile", package],
                          stdout=subprocess.PIPE) as unpacker:
        tar = subprocess.run([program("tar"), "-xC", directory, "--wildcards", *patterns],
                             stdin=unpacker.stdout, capture_output=True, text=True)
    if tar.returncode or unpacker.returncode:
        raise GuestError(f"cannot unpack {package}:\n{tar.stderr}")


def busybox(architecture: Architecture) -> Path:
    def fill(directory: Path) -> None:
        with open_archive(host_release(), architecture) as archive:
            archive.download("busybox-static", directory / "package.deb")
        extract(directory / "package.deb", directory, ["*/bin/busybox"])

    return next(cached(f"busybox-{architecture.name}", fill).glob("**/bin/busybox"))


def source_package(suite: str, package: str) -> Path:
    """Its tree, with Debian's patches applied."""
    def fill(directory: Path) -> None:
        print(f"downloading the source of {package}", file=sys.stderr)
        with tempfile.TemporaryDirectory(prefix="dtlive-apt-") as state:
            archive = Archive(Path(state), suite, ARCHITECTURES["x86_64"], "deb-src")
            run("apt-get", "-c", archive.configuration, "source", "--download-only", package,
                cwd=Path(state))
            # apt has checked the files against the archive's signed index.
            run("dpkg-source", "--no-check", "--no-copy", "-x", next(Path(state).glob("*.dsc")),
                directory / "tree")

    return cached(f"source-{suite}-{package}", fill) / "tree"


def sysroot(architecture: Architecture, packages: Sequence[str]) -> Path:
    """These packages and what they depend on, from the release that the cross compiler is from."""
    release, include = host_release(), ",".join(sorted(packages))

    def fill(directory: Path) -> None:
        print(f"making a sysroot for {architecture.name}", file=sys.stderr)
        mode = [] if os.geteuid() == 0 else ["--mode=chrootless"]
        run("mmdebstrap", "--variant=extract", f"--architectures={architecture.debian}", *mode,
            f"--include={include}", release, directory, source(release))
        # An absolute link would lead the linker to this machine's own libraries.
        for link in directory.rglob("*"):
            if link.is_symlink() and (target := link.readlink()).is_absolute():
                link.unlink()
                link.symlink_to(os.path.relpath(directory / target.relative_to("/"), link.parent))

    digest = hashlib.sha256(include.encode()).hexdigest()[:8]
    return cached(f"sysroot-{release}-{architecture.name}-{digest}", fill)
