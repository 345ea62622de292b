"""dtlive carries on through a long stop, files that shrink under it, and too little memory."""
import functools
import itertools
import os
import random
import re
import shutil
import signal
import time
from pathlib import Path

import pytest

import constructed
import support
from support import attach, cpu_seconds, finish, next_dumps, share, tool

PADDING_MB = 20


@pytest.mark.threads
def test_stopped_for_ten_seconds(build, start, background):
    process = start(build("phases.c"))
    os.sched_setaffinity(process.pid, [min(os.sched_getaffinity(0))])
    process.send_signal(signal.SIGSTOP)
    dtlive = attach(background, process.pid, "-u", "-F", 10000)
    before = cpu_seconds(process.pid)
    dtlive.send_signal(signal.SIGSTOP)
    process.send_signal(signal.SIGCONT)
    time.sleep(10)
    process.send_signal(signal.SIGUSR1)
    dtlive.send_signal(signal.SIGCONT)
    dumps = []
    for dump in next_dumps(dtlive):
        dumps.append(dump)
        if share(dump, "struct after") > 50:
            break
    process.send_signal(signal.SIGSTOP)
    rest, notices = finish(dtlive)
    assert share(dumps[-1], "struct after") > 50
    assert len(dumps) >= 50 and all(dump["seconds"] == 0.2 for dump in dumps)
    total, lost = (sum(d["samples"][name] for d in dumps + rest) for name in ("total", "lost"))
    assert total + lost == pytest.approx(10000 * (cpu_seconds(process.pid) - before), rel=0.2)
    assert lost and "samples were lost (ring_full)" in notices
    assert sum(dump["samples"]["lost"] > 0 for dump in dumps) >= 25


def after_truncation(process, background, path, size):
    """The first dump of the second phase, and the notices."""
    # What was being read at the fault is abandoned on purpose.
    environment = os.environ | {"LSAN_OPTIONS": "detect_leaks=0"}
    dtlive = attach(functools.partial(background, env=environment), process.pid, "-u")
    assert any(share(dump, "struct before") > 50 for dump in next_dumps(dtlive))
    os.truncate(path, size)
    process.send_signal(signal.SIGUSR1)
    dump = next(dump for dump in next_dumps(dtlive)
                if dump["samples"]["total"] >= 10 and not share(dump, "struct before"))
    return dump, finish(dtlive)[1]


def test_debug_file_truncated_underneath(build, start, background, tmp_path):
    binary, debug = tmp_path / "phases", tmp_path / "phases.debug"
    tool("objcopy", "--only-keep-debug", build("phases.c"), debug)
    tool("objcopy", "--strip-debug", f"--add-gnu-debuglink={debug}", build("phases.c"), binary)
    dump, notices = after_truncation(start(binary), background, debug, 0)
    assert dump["samples"]["typed"] == 0
    assert {reason["reason"] for reason in dump["reasons"]} & {"bad_debug_info", "no_text"}
    assert str(binary) in notices


def test_binary_truncated_underneath(build, start, background, tmp_path):
    binary = shutil.copy(build("phases.c"), tmp_path)
    headers = tool("readelf", "-lW", binary).stdout
    loaded = max(int(offset, 16) + int(size, 16)
                 for offset, size in re.findall(r"LOAD +(\w+) \w+ \w+ (\w+)", headers))
    # A file that the kernel has executed cannot be written to. One that a loader has mapped can.
    loader = re.search(r"interpreter: (.*)\]", headers)[1]
    dump, notices = after_truncation(start(loader, binary), background, binary, loaded)
    assert dump["samples"]["typed"] == 0 and dump["reasons"]
    assert binary in notices


@pytest.fixture(scope="module")
def heavy(build, tmp_path_factory):
    """Three programs, each with debug info that inflates to PADDING_MB."""
    directory = tmp_path_factory.mktemp("heavy")
    (directory / "padding").write_bytes(random.Random(1).randbytes(4096) * 256 * PADDING_MB)
    for name in "abc":
        tool("objcopy", "--add-section", ".debug_loc=padding",
             build("phases.c", flags=f"-O2 -g -Wl,--build-id=0x{name * 16}"), name, cwd=directory)
        tool("objcopy", "--compress-debug-sections", name, cwd=directory)
    return [directory / name for name in "abc"]


@pytest.fixture(scope="module")
def together(heavy):
    recording = heavy[0].with_name("together.rec")
    script = " ".join(f"timeout 1.5 {program} &" for program in heavy) + " wait"
    support.run("-u", "--record", recording, "--", "sh", "-c", script)
    return recording


def test_what_does_not_fit_is_counted_and_named(together, heavy):
    result = support.run("report", together, "--format", "json", "--max-memory", "8M")
    dump = support.check_dump(*support.json_lines(result.stdout))
    refused = {r["object"] for r in dump["reasons"] if r["reason"] == "over_budget"}
    assert refused >= set(map(str, heavy))
    assert dump["samples"]["total"] == support.dump("report", together)["samples"]["total"]
    assert result.stderr.count("pass a larger --max-memory") == 1


def test_rivals_for_the_budget_do_not_take_turns(together, heavy):
    samples = support.samples("report", together, "--max-memory", "32M")
    holders = [sample["object"] for sample in samples
               if Path(sample.get("object", "")) in heavy and sample.get("reason") != "over_budget"]
    assert 0.15 * len(samples) < len(holders) < 0.7 * len(samples)
    # Taking over needs twice the samples of the one before.
    assert len(list(itertools.groupby(holders))) <= len(samples).bit_length()


def test_cold_object_makes_way(heavy):
    script = f"timeout 0.2 {heavy[0]}; timeout 2 {heavy[1]}; true"
    samples = support.samples("-u", "--max-memory", "32M", "--", "sh", "-c", script)
    later = [sample for sample in samples if sample.get("object") == str(heavy[1])]
    assert all(sample.get("reason") != "over_budget" for sample in later[len(later) // 2:])
    assert sum(sample.get("type") == "struct before" for sample in later) > len(later) / 4


@pytest.mark.release
def test_budget_holds(together):
    def peak_mb(budget):
        return int(tool("time", "-f", "%M", support.DTLIVE, "report", together, "--max-memory",
                        budget).stderr.split()[-1]) / 1024

    bare = peak_mb("1M")
    assert bare < PADDING_MB
    assert peak_mb("32M") < bare + 32
    assert peak_mb("512M") > bare + 2.5 * PADDING_MB


@pytest.fixture(scope="module")
def succession(build, tmp_path_factory):
    """A recording of programs whose layouts add up to 24 MB, a minute apart, and their structs."""
    folder = tmp_path_factory.mktemp("succession")
    members = "".join(f"long member_{number}_{'x' * 500};" for number in range(1000))
    source = folder / "wide.c"
    source.write_text(f"struct kind_000 {{ long first; {members} }};"
                      "long first(struct kind_000 *wide) { return wide->first; } int main() {}")
    flags = f"-O2 -g -no-pie -fcf-protection=none -Wl,--build-id=0x{b'kind_000'.hex()}"
    original = build(source, "x86_64-linux-gnu-gcc", flags).read_bytes()
    names = [f"kind_{number:03}" for number in range(48)]
    entries = b""
    for minute, name in enumerate(names):
        (folder / name).write_bytes(original.replace(b"kind_000", name.encode()))
        program = constructed.Program(folder / name, "x86_64")
        moment = constructed.TIME + minute * 60 * 10**9
        entries += program.start(moment) + program.sample_entry(moment, "first")
    recording = folder / "succession.rec"
    recording.write_bytes(constructed.recording("x86_64", entries, skid="none"))
    return recording, [f"struct {name}" for name in names]


def test_names_of_programs_that_have_gone_make_way(succession):
    recording, structs = succession
    dumps = support.dumps("report", recording, "-i", "1m", "--max-memory", "8M")
    assert [row["name"] for dump in dumps for row in dump["types"]] == structs


def test_counts_give_up_their_coldest_layouts(succession):
    recording, structs = succession
    dump = support.dump("report", recording, "--max-memory", "8M")
    assert dump["samples"]["typed"] == len(structs)
    assert {"(other)", structs[-1]} <= {row["name"] for row in dump["types"]}


def test_a_fault_spares_the_next_build_at_that_path(build, start, background, tmp_path):
    binary, debug = tmp_path / "phases", tmp_path / "phases.debug"
    tool("objcopy", "--only-keep-debug", build("phases.c"), debug)
    tool("objcopy", "--strip-debug", f"--add-gnu-debuglink={debug}", build("phases.c"), binary)
    shell = start("sh", "-c", f'trap "" USR1; {binary}; exec {binary}')
    first = int(Path(f"/proc/{shell.pid}/task/{shell.pid}/children").read_text())
    environment = os.environ | {"LSAN_OPTIONS": "detect_leaks=0"}
    dtlive = attach(functools.partial(background, env=environment), f"{shell.pid},{first}", "-u")
    assert any(share(dump, "struct before") > 50 for dump in next_dumps(dtlive))
    os.truncate(debug, 0)
    os.kill(first, signal.SIGUSR1)
    assert any(dump["samples"]["total"] >= 10 and not dump["samples"]["typed"]
               for dump in next_dumps(dtlive))
    os.replace(shutil.copy(build("phases.c", flags="-O1 -g"), tmp_path / "new"), binary)
    os.kill(first, signal.SIGKILL)
    assert any(share(dump, "struct before") > 50 for dump in next_dumps(dtlive))
