"""`dtlive explain` as a person uses it: the listing, the chain of reasoning, and the errors."""
import re
import shutil
import subprocess

import pytest

import support
from expectations import KINDS, compile_program, data_accesses, describe, explain


@pytest.fixture(scope="module")
def binary(tmp_path_factory):
    return compile_program(tmp_path_factory.mktemp("explain") / "program",
                           [KINDS / "members.c", KINDS / "flow.c", KINDS / "other_unit.c"])


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    source = tmp_path_factory.mktemp("explain") / "names.cc"
    source.write_text("namespace store { struct Row { long key; int width; int get(); int get(int);"
                      "}; int Row::get() { return width; } int Row::get(int) { return key; } }")
    return compile_program(source.with_suffix(""), [source], "-O2 -g -shared")


def text(*arguments):
    return support.run("explain", *arguments).stdout


def test_listing_has_every_instruction_and_the_type_beside_each_access(binary):
    listing = text(binary, "load_replaces_its_base")
    objdump = subprocess.check_output(["objdump", "--disassemble=load_replaces_its_base",
                                       "--no-show-raw-insn", binary], text=True)
    addresses = re.compile(r"^ +([0-9a-f]+):\s", re.M).findall
    assert listing.startswith("load_replaces_its_base:\n")
    assert addresses(listing) == addresses(objdump)
    assert re.findall(r"# data-type: (struct .*)", listing) == [
        "struct slot +0x8 (as.entry)", "struct entry +0x8 (next)", "struct entry +0x10 (weight)"]


def test_totals_are_those_of_the_json(binary):
    rows, listing = explain(binary), text(binary)
    totals = {name: int(count.replace(",", "")) for count, name in re.findall(
        r"^ +([\d,]+) +[\d.]+% +(\w+)$", listing, re.M)}
    names = [row[key] for row in rows for key in ("class", "reason") if key in row]
    assert totals == {name: names.count(name) for name in names}
    assert {"typed", "frame", "untyped", "void_pointer"} <= set(totals)
    assert f"\n{len(rows):,} accesses in " in listing


def test_one_address_gives_the_chain_of_reasoning(binary):
    first, second, third = data_accesses(explain(binary, "load_replaces_its_base"))
    reasoning = text(binary, third["insn"])
    assert re.search(r"^from .*members\.c:\d+$", reasoning, re.M)
    assert re.findall(r"^(0x\w+) reads \d bytes: (.*)", reasoning, re.M) == [
        (third["insn"], "struct entry + 0x10, which is weight"),
        (second["insn"], "struct entry + 0x8, which is next"),
        (first["insn"], "struct slot + 0x8, which is as.entry")]
    assert re.search(r"the pointer is .* slot$", reasoning, re.M)
    assert explain(binary, third["insn"]) == [third]


@pytest.mark.parametrize("function, words", [("void_pointer", "void or byte pointer"),
                                             ("past_the_end_of_a_plain_struct", "no member")])
def test_reasoning_says_why_there_is_no_type(binary, function, words):
    (row,) = data_accesses(explain(binary, function))
    assert words in text(binary, row["insn"])


def test_functions_come_in_the_order_asked_and_once(binary):
    rows = explain(binary, "global", "container", "global")
    assert [row["function"] for row in data_accesses(rows)] == ["global", "container"]


@pytest.mark.parametrize("name", ["store::Row::get", "Row::get", "get"])
def test_demangled_name_stands_for_its_overloads(classes, name):
    rows = data_accesses(explain(classes, name))
    assert [describe(row) for row in rows] == ["struct store::Row.width", "struct store::Row.key"]
    assert all(row["function"].startswith("store::Row::get") for row in rows)


def test_without_debug_info(binary, tmp_path):
    stripped = tmp_path / "stripped"
    subprocess.run(["strip", "-g", binary, "-o", stripped], check=True)
    result = support.run("explain", "--format", "json", stripped, "container")
    rows = data_accesses(support.json_lines(result.stdout))
    assert [describe(row) for row in rows] == ["untyped no_debug_info"]
    assert "no debug info" in result.stderr and "--debug-dir" in result.stderr


@pytest.mark.parametrize("argument, words", [("no_such_function", "no function named no_such_f"),
                                             ("0x7fffffff", "no function at 0x7fffffff"),
                                             ("0xfrog", "0xfrog is not an address")])
def test_wrong_place(binary, argument, words):
    result = support.run("explain", binary, argument, status=1)
    assert words in result.stderr and not result.stdout
    assert len(result.stderr.splitlines()) == 2, "the cause, and the fix"


def test_address_inside_an_instruction(binary):
    (row,) = data_accesses(explain(binary, "container"))
    inside = hex(int(row["insn"], 16) + 1)
    assert f"no instruction starts at {inside}" in support.run("explain", binary, inside,
                                                               status=1).stderr


def test_files_that_are_no_programs(tmp_path):
    (tmp_path / "text").write_text("hello\n" * 100)
    (tmp_path / "empty").touch()
    for path in (tmp_path / "text", tmp_path / "empty", tmp_path / "missing", tmp_path):
        assert str(path) in support.run("explain", path, status=1).stderr


def test_other_machine_is_refused(binary, tmp_path):
    foreign = shutil.copy(binary, tmp_path / "riscv")
    with open(foreign, "r+b") as file:
        file.seek(18)
        file.write((243).to_bytes(2, "little"))
    message = support.run("explain", foreign, status=1).stderr
    assert "x86-64" in message and "arm64" in message
