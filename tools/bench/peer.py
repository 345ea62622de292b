"""Asking perf for the same work as dtlive."""
import re
import struct
from pathlib import Path
from typing import Iterable

from ..guest.host import GuestError, run
from .processes import Cost, measure
from .setup import Command

# A row of `-s typeoff` that names a member.
NAMED_ROW = rb" \+\w+ \((?!no field)\w"

RECORD_MMAP, RECORD_COMM, RECORD_SAMPLE = 1, 3, 9
MISC_USER = 2
SAMPLE_IP_TID_PERIOD = 0x103
SAMPLING = ["-e", "cpu-clock", "-F", "997"]


def top(perf: Path) -> Command:
    """A second is its shortest refresh."""
    return [perf, "top", "--stdio", *SAMPLING, "-d", "1", "-s", "type,typeoff"]


def record(perf: Path, output: Path) -> Command:
    return [perf, "record", "-q", "--no-buildid", "--no-bpf-event", *SAMPLING, "-o", output]


def text_segment(binary: Path) -> tuple[int, range]:
    """Its offset in the file, and its addresses."""
    found = re.search(r"LOAD +(\S+) (\S+) \S+ (\S+) \S+ R[ W]E", run("readelf", "-lW", binary))
    if not found:
        raise GuestError(f"{binary} has no executable segment")
    offset, start, size = (int(number, 16) for number in found.groups())
    return offset, range(start, start + size)


def perf_data(binary: Path, addresses: Iterable[int]) -> bytes:
    """A recording of one process, with one sample exactly on each address."""
    def entry(kind: int, body: bytes) -> bytes:
        body += bytes(-len(body) % 8)
        return struct.pack("<IHH", kind, MISC_USER, 8 + len(body)) + body

    offset, text = text_segment(binary)
    task = struct.pack("<II", 1, 1)
    mapping = struct.pack("<QQQ", text.start, len(text), offset) + bytes(binary.resolve())
    data = b"".join([entry(RECORD_COMM, task + b"bench\0"),
                     entry(RECORD_MMAP, task + mapping + b"\0"),
                     *(entry(RECORD_SAMPLE, struct.pack("<Q8sQ", address, task, 1))
                       for address in addresses)])
    event = struct.pack("<IIQQQ48x", 1, 64, 0, 1, SAMPLE_IP_TID_PERIOD)
    header = struct.Struct("<8s6Q48x")
    return header.pack(b"PERFILE2", header.size, len(event), header.size, len(event),
                       header.size + len(event), len(data)) + event + data


def resolve(perf: Path, binary: Path, addresses: Iterable[int], scratch: Path) -> Cost:
    recording, report = scratch / "perf.data", scratch / "perf.txt"
    recording.write_bytes(perf_data(binary, addresses))
    cost = measure([perf, "report", "-i", recording, "--stdio", "-q", "-s", "symoff,typeoff"],
                   report)
    if not re.search(NAMED_ROW, report.read_bytes()):
        raise GuestError(f"{perf} named no member in {binary}\n"
                         "  it must be Linux 6.8's or later, built with libdw")
    return cost
