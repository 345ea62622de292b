"""Cyclic, truncated and absurd DWARF is named as such, quickly, and names no member wrongly."""
import random
import re
import subprocess

import pytest

import support
from expectations import compile_program, data_accesses, describe

SECONDS = 10
SOURCE = """
struct inner { long first, second; };
typedef struct inner alias;
struct outer { long key; const alias part; int row[7]; };
long get(struct outer *outer) { return outer->part.second; }
int pick(struct outer *outer, long i) { return outer->row[i]; }
"""


class Dwarf:
    """A small library's .debug_info, to be edited in place."""

    def __init__(self, directory):
        (directory / "small.c").write_text(SOURCE)
        self.binary = compile_program(directory / "small", [directory / "small.c"],
                                      "-O2 -g -shared -nostdlib")
        self.dump = subprocess.check_output(["readelf", "-wi", self.binary], text=True)

    def section(self, name):
        path = self.binary.with_name("section")
        subprocess.run(["objcopy", f"--dump-section={name}={path}", self.binary, "/dev/null"],
                       check=True)
        return bytearray(path.read_bytes())

    def entry(self, tag, name=""):
        """The offset of the first such entry, and of each of its attributes."""
        for text in re.split(r"\n(?= <\d+><)", self.dump):
            if f"(DW_TAG_{tag})" in text and (not name or re.search(f": {name}$", text, re.M)):
                return {"self": int(re.match(r" <\d+><(\w+)>", text)[1], 16)} | {
                    attribute: int(offset, 16)
                    for offset, attribute in re.findall(r"<(\w+)> +DW_AT_(\w+)", text)}
        raise LookupError(tag)

    def explain(self, name, content):
        damaged, section = self.binary.with_name("damaged"), self.binary.with_name("section")
        section.write_bytes(content)
        subprocess.run(["objcopy", f"--update-section={name}={section}", self.binary, damaged],
                       check=True)
        result = support.run("explain", "--format", "json", damaged, timeout=SECONDS)
        return {row["function"]: describe(row)
                for row in data_accesses(support.json_lines(result.stdout))}

    def explain_with(self, offset, value, size=4):
        info = self.section(".debug_info")
        info[offset:offset + size] = value.to_bytes(size, "little")
        return self.explain(".debug_info", info)


@pytest.fixture(scope="module")
def dwarf(tmp_path_factory):
    return Dwarf(tmp_path_factory.mktemp("dwarf"))


def test_undamaged(dwarf):
    assert dwarf.explain(".debug_info", dwarf.section(".debug_info")) == {
        "get": "struct outer.part.second", "pick": "struct outer.row[]"}


@pytest.mark.parametrize("function, entry, target", [
    ("get", ("typedef", "alias"), ("typedef", "alias")),
    ("get", ("typedef", "alias"), ("const_type",)),
    ("get", ("member", "part"), ("structure_type", "outer")),
    ("pick", ("array_type",), ("array_type",)),
], ids=["typedef", "qualifier", "struct", "array"])
def test_cycle(dwarf, function, entry, target):
    found = dwarf.explain_with(dwarf.entry(*entry)["type"], dwarf.entry(*target)["self"])
    assert found[function] == "untyped bad_debug_info"


def test_reference_out_of_the_unit(dwarf):
    found = dwarf.explain_with(dwarf.entry("pointer_type")["type"], 0x7fffffff)
    assert set(found.values()) == {"untyped bad_debug_info"}


def test_sibling_that_points_backwards(dwarf):
    entry = dwarf.entry("structure_type", "outer")
    found = dwarf.explain_with(entry["sibling"], entry["self"])
    assert found["get"] in ("untyped bad_debug_info", "struct outer.part.second")


@pytest.mark.parametrize("offset, value, size", [(0, 0xfffffff5, 4), (4, 99, 2), (8, 1 << 30, 4)],
                         ids=["length", "version", "abbreviations"])
def test_absurd_unit_header(dwarf, offset, value, size):
    assert set(dwarf.explain_with(offset, value, size).values()) == {"untyped bad_debug_info"}


@pytest.mark.parametrize("name", [".debug_info", ".debug_abbrev"])
@pytest.mark.parametrize("size", [3, 20, 60])
def test_truncated(dwarf, name, size):
    found = dwarf.explain(name, dwarf.section(name)[:size])
    assert set(found.values()) == {"untyped bad_debug_info"}


@pytest.mark.parametrize("name", [".debug_info", ".debug_abbrev", ".debug_str", ".debug_line"])
def test_random_damage_loses_no_access(dwarf, name):
    generator, whole = random.Random(name), dwarf.section(name)
    for _ in range(15):
        content = whole.copy()
        for _ in range(3):
            content[generator.randrange(len(content))] = generator.randrange(256)
        assert len(dwarf.explain(name, content)) == 2
