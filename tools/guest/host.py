"""What the guest tools need of this machine: its programs, and a cache that checkouts share."""
import fcntl
import os
import platform
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Optional, Union


class GuestError(Exception):
    """Its text is for the user: the cause, and the fix where there is one."""


@dataclass(frozen=True)
class Architecture:
    name: str  # as `make ARCH=` spells it
    machine: str  # as uname does
    debian: str
    board: tuple[str, ...]
    console: str

    @property
    def triplet(self) -> str:
        return f"{self.machine}-linux-gnu"

    @property
    def native(self) -> bool:
        return self.machine == platform.machine()


ARCHITECTURES = {architecture.name: architecture for architecture in (
    Architecture("x86_64", "x86_64", "amd64", ("-M", "q35", "-cpu", "max"), "ttyS0"),
    Architecture("arm64", "aarch64", "arm64", ("-M", "virt", "-cpu", "cortex-a72"), "ttyAMA0"),
)}


def program(name: str) -> str:
    found = shutil.which(name, path=os.pathsep.join([*os.get_exec_path(), "/usr/sbin", "/sbin"]))
    if not found:
        raise GuestError(f"{name} is not installed\n  docs/testing.md lists what guests need")
    return found


def run(name: str, *arguments: Union[str, Path], cwd: Optional[Path] = None,
        stdin: str = "") -> str:
    result = subprocess.run([program(name), *arguments], cwd=cwd, input=stdin, text=True,
                            errors="surrogateescape", capture_output=True,
                            env={**os.environ, "LC_ALL": "C"})
    if result.returncode:
        raise GuestError(f"{name} failed with status {result.returncode}:\n{result.stderr}")
    return result.stdout


def cached(name: str, fill: Callable[[Path], None]) -> Path:
    """A directory that `fill` makes once. Nobody sees it half made, and others wait for it."""
    entry = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "dtlive" / name
    entry.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{entry}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not entry.exists():
            partial = Path(f"{entry}.partial")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            fill(partial)
            partial.rename(entry)
    return entry
