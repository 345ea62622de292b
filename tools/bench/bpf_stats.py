"""The kernel's own count of the time that BPF programs take."""
import ctypes
import os
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator

from ..guest.host import GuestError

STATS_RUN_TIME = 0
PROGRAM_TYPE_PERF_EVENT = "7"


@contextmanager
def enabled() -> Iterator[None]:
    """By a descriptor, not the sysctl, so that the counting ends with us."""
    descriptor = ctypes.CDLL("libbpf.so.1").bpf_enable_stats(STATS_RUN_TIME)
    if descriptor < 0:
        raise GuestError(f"cannot time BPF programs: {os.strerror(-descriptor)}\n  run as root")
    try:
        yield
    finally:
        os.close(descriptor)


def nanoseconds_per_run(pid: int) -> float:
    """Of the perf event program that this process holds."""
    for path in Path(f"/proc/{pid}/fdinfo").iterdir():
        try:
            facts = dict(line.partition(":\t")[::2] for line in path.read_text().splitlines())
        except FileNotFoundError:
            continue
        if facts.get("prog_type") == PROGRAM_TYPE_PERF_EVENT and int(facts["run_cnt"]):
            return int(facts["run_time_ns"]) / int(facts["run_cnt"])
    raise GuestError(f"process {pid} holds no BPF program that has taken a sample")
