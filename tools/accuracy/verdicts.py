"""Compares an answer with the member that GCC names.

Members are compared by name, so a few verdicts err each way.
"""
import collections
import enum
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Optional, Sequence

from ..guest.host import run
from .notes import NAME, members

AGGREGATES = ("structure_type", "class_type", "union_type")
TRANSPARENT = ("typedef", "const_type", "volatile_type", "array_type")


class Verdict(enum.IntEnum):
    """Best first. The first two are right."""

    exact = 0  # the answer's path leads to the member that GCC names
    overlap = 1  # another name for the same bytes: a sibling in a union, or another bitfield
    coarse = 2  # the answer stops at a member that is itself a struct, class or union
    wrong = 3  # the answer names some other member
    missed = 4  # no member is named


@dataclass
class Entry:
    tag: str
    parent: str
    name: Optional[str] = None
    type: str = ""
    is_bitfield: bool = False


@dataclass(frozen=True)
class Layouts:
    overlaps: set[frozenset[str]]  # members that may share bytes
    aggregates: set[str]  # members that have members


def read_entries(binary: Path) -> dict[str, Entry]:
    """Through readelf, so that the judge shares no code with what it judges."""
    entries: dict[str, Entry] = {}
    ancestors: dict[int, str] = {}
    for depth, offset, tag, name, target in re.findall(
            r"^ <(\d+)><(\w+)>.*\(DW_TAG_(\w+)\)$|DW_AT_name.*: (\w+)$|DW_AT_type.*<0x(\w+)>"
            r"|DW_AT_bit_size", run("readelf", "--debug-dump=info", binary), re.M):
        if tag:
            entry = entries[offset] = Entry(tag, ancestors.get(int(depth) - 1, ""))
            ancestors[int(depth)] = offset
        elif name:
            entry.name = name
        elif target:
            entry.type = target
        else:
            entry.is_bitfield = True
    return entries


def read_layouts(binary: Path) -> Layouts:
    entries = read_entries(binary)
    fields = [entry for entry in entries.values() if entry.tag == "member"]
    children = collections.defaultdict(list)
    for field in fields:
        children[field.parent].append(field)

    def visible_names(field: Entry) -> set[str]:
        if field.name:
            return {field.name}
        return {name for child in children[field.type] for name in visible_names(child)}

    overlaps: dict[str, set[str]] = collections.defaultdict(set)
    aggregates = set()
    for field in fields:
        if entries[field.parent].tag == "union_type" or field.is_bitfield:
            overlaps[field.parent] |= visible_names(field)
        kind = entries.get(field.type)
        while kind and kind.tag in TRANSPARENT:
            kind = entries.get(kind.type)
        if field.name and kind and kind.tag in AGGREGATES:
            aggregates.add(field.name)
    return Layouts({frozenset(names) for names in overlaps.values()}, aggregates)


def chain(path: str) -> list[str]:
    """['a', 'b'] for `Base<int>::a[].b`."""
    while (shorter := re.sub(r"<[^<>]*>", "", path)) != path:
        path = shorter
    return re.findall(NAME, re.sub(r"\w+::|(?<=_vptr)[.$]\w+", "", path))


def leads_to(answer: Sequence[str], truth: Sequence[str]) -> bool:
    """Either chain may start further out, and the answer may go further in."""
    return any(all(ours == theirs for ours, theirs in zip(answer[:end][::-1], truth[::-1]))
               for end in range(1, len(answer) + 1))


def compare(truth: Sequence[str], answer: Sequence[str], layouts: Layouts) -> Verdict:
    if leads_to(answer, truth):
        return Verdict.exact
    ours, theirs = set(answer) - set(truth), set(truth) - set(answer)
    if any(names & ours and names & theirs for names in layouts.overlaps):
        return Verdict.overlap
    if answer and (answer[-1] in truth or answer[-1] in layouts.aggregates):
        return Verdict.coarse
    return Verdict.wrong


def judge(expressions: Sequence[str], paths: Sequence[str], layouts: Layouts) -> Verdict:
    """An instruction gets as many answers as GCC names members, and the best one counts."""
    truths = [truth for truth in map(members, expressions) if truth]
    return min((compare(truth, chain(path), layouts)
                for truth in truths for path in paths[:len(truths)]), default=Verdict.missed)
