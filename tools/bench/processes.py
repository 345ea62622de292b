"""Running programs, and reading what they cost."""
import os
import re
import resource
import select
import shlex
import signal
import subprocess
import termios
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Iterable, Iterator, Optional

from ..guest.host import GuestError, program
from .setup import Command

# No download may be timed.
ENVIRONMENT = {**os.environ, "DEBUGINFOD_URLS": "", "TERM": "xterm", "LC_ALL": "C.UTF-8"}
PATIENCE_SECONDS = 30


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float  # the peak of resident memory

    def __str__(self) -> str:
        return f"{self.cpu_seconds:.2f} CPU s, {self.megabytes:.0f} MB"


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(command: Command, output: Path = Path(os.devnull)) -> Cost:
    """GNU time reads the peak: that of our own child would start from this interpreter's."""
    with NamedTemporaryFile("r") as peak, output.open("wb") as file:
        began, cpu_before = time.monotonic(), children_cpu_seconds()
        result = subprocess.run([program("time"), "-f", "%M", "-o", peak.name, *command],
                                stdout=file, stderr=subprocess.PIPE, env=ENVIRONMENT)
        seconds, cpu_seconds = time.monotonic() - began, children_cpu_seconds() - cpu_before
        if result.returncode:
            raise GuestError(f"{shlex.join(map(str, command))[:200]} failed with status "
                             f"{result.returncode}:\n{result.stderr.decode(errors='replace')}")
        return Cost(seconds, cpu_seconds, int(peak.read()) / 1024)


def cheapest(costs: Iterable[Cost]) -> Cost:
    """The same work was done each time, so whatever took longer was disturbed."""
    return min(costs, key=lambda cost: cost.cpu_seconds)


class Running:
    """A program on a terminal of its own, so that it buffers no more than a user would see."""

    def __init__(self, name: str, pid: int, terminal: int, began: float):
        self.name, self.pid, self.terminal, self.began = name, pid, terminal, began
        self.recent = b""

    @property
    def age(self) -> float:
        return time.monotonic() - self.began

    @property
    def cpu_seconds(self) -> float:
        """To the nanosecond, with threads that have ended. The ID is clock_getcpuclockid()'s."""
        return time.clock_gettime(~self.pid << 3 | 2)

    @property
    def megabytes(self) -> float:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) / 1024

    def read_until(self, age: float, pattern: Optional[bytes] = None) -> Optional[bytes]:
        while (left := age - self.age) > 0 and select.select([self.terminal], [], [], left)[0]:
            try:
                self.recent = self.recent[-65536:] + os.read(self.terminal, 65536)
            except OSError:
                raise GuestError(f"{self.name} ended early:\n"
                                 f"{self.recent[-1000:].decode(errors='replace')}") from None
            if pattern and (found := re.search(pattern, self.recent)):
                return found[0]
        return None

    def expect(self, pattern: bytes) -> bytes:
        found = self.read_until(self.age + PATIENCE_SECONDS, pattern)
        if found is None:
            raise GuestError(f"{self.name} printed nothing like {pattern!r} in {PATIENCE_SECONDS} s"
                             f":\n{self.recent[-1000:].decode(errors='replace')}")
        return found


@contextmanager
def running(command: Command) -> Iterator[Running]:
    terminal, its_end = os.openpty()
    termios.tcsetwinsize(terminal, (50, 160))
    began = time.monotonic()
    with subprocess.Popen(command, stdin=its_end, stdout=its_end, stderr=its_end,
                          env=ENVIRONMENT, process_group=0) as process:
        os.close(its_end)
        try:
            yield Running(str(command[0]), process.pid, terminal, began)
        finally:
            os.killpg(process.pid, signal.SIGKILL)
            os.close(terminal)


@contextmanager
def busy(command: Command) -> Iterator[str]:
    """The PID of a target that has had a second to settle."""
    with running(command) as target:
        target.read_until(1)
        yield str(target.pid)
