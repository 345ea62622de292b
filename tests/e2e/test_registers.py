"""What only a live sample's registers can tell."""
import os
import re
import subprocess
from pathlib import Path

import pytest

import support
from expectations import describe, matches

PAGE = 4096
CELLS = 768  # the offset of Account.cells

# scenario: (what is touched, the evidence, the exact offset)
SCENARIOS = {
    "global": ("write struct Account.cells[].mass", "address", CELLS + 3 * 24 + 8),
    "thread": ("write struct Account.balance", "address", 8),
    "stack": ("write *Sheet.word", "address", 2 * PAGE),
    "element": ("write struct Account.cells[].mass", "variable", CELLS + 7 * 24 + 8),
    "byte_offset": ("write struct Account.cells[].charge", None, CELLS + 2 * 24 + 16),
    "scalar": ("write double via struct Matrix.values", None, 0),
    "helper": ("write struct Account.balance", "caller", 8),
    "three_frames": ("write struct Account.balance", "caller", 8),
    "tail_call": ("write struct Account.balance", "caller", 8),
    "allocator": ("write struct Account.id", "caller", 0),
    "scratch": ("write untyped *", None, None),
    "replaced": ("write untyped *", None, None),
    "unknown": ("write untyped *", None, None),
}
IN_LIBC = {
    "copy_to": "write struct Account.history[]",
    "copy_from": "read struct Account.history[]",
    "fill": "write struct Account.history[]",
    "length": "read struct Account.name[]",
    "mutex": "struct Account.lock*",
}


def faults(program, *wrapper):
    """Each scenario's first fault."""
    result = support.run("-e", "page-faults", "-c", 1, "-u", "--format", "samples", "--", *wrapper,
                         program)
    pages = {int(page, 16): name for name, page in re.findall(r"page (\w+) (\w+)", result.stderr)}
    found = {}
    for sample in support.json_lines(result.stdout):
        if sample["class"] != "no_access" and "address" in sample:
            # A page may have been touched before it was dropped; the scenario's fault is the last.
            name = pages.get(int(sample["address"], 16) & -PAGE)
            found[name] = sample
    return found


@pytest.fixture(scope="module", params=["gcc", "clang"])
def program(request, build):
    return build("kinds/generic.cc", request.param)


@pytest.fixture(scope="module")
def samples(program):
    return faults(program)


@pytest.fixture(scope="module")
def samples_without_libc_debug_info(program, tmp_path_factory):
    """With a copy of libc under another build ID, for which no debug file exists."""
    libraries = subprocess.check_output(["ldd", program], text=True)
    libc = Path(re.search(r"libc\.so\.6 => (\S+)", libraries)[1])
    notes = subprocess.check_output(["readelf", "-n", libc], text=True)
    build_id = bytes.fromhex(re.search(r"Build ID: (\w+)", notes)[1])
    copy = tmp_path_factory.mktemp("libc") / libc.name
    copy.write_bytes(libc.read_bytes().replace(build_id, build_id[::-1]))
    found = faults(program, "env", f"LD_LIBRARY_PATH={copy.parent}")
    assert os.path.samefile(found["mutex"]["object"], copy)
    return found


@pytest.mark.parametrize("name", SCENARIOS)
def test_scenario(samples, name):
    pattern, evidence, offset = SCENARIOS[name]
    sample = samples[name]
    assert matches(pattern, sample), sample
    assert sample.get("offset") == offset
    assert evidence in (None, sample.get("evidence"))


@pytest.mark.parametrize("name", IN_LIBC)
@pytest.mark.parametrize("source", ["samples", "samples_without_libc_debug_info"])
def test_libc_works_on_its_callers_object(request, program, source, name):
    sample = request.getfixturevalue(source)[name]
    assert sample["object"].endswith("libc.so.6")
    assert matches(IN_LIBC[name], sample), sample
    assert sample["evidence"] == "caller"
    assert sample["offset"] == int(sample["address"], 16) % PAGE


def test_dynamic_class_from_the_vtable(program, start):
    samples = support.samples("-p", start(program, "for-ever").pid, "-d", 0.5)
    named = [sample for sample in samples if sample.get("path") == "_vptr"]
    assert named
    assert {(describe(sample), sample["evidence"]) for sample in named} == {
        ("struct Square._vptr", "vtable")}
