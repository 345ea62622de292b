"""Random struct layouts: offset to path, against what the compiler's offsetof says."""
import random
import subprocess

import pytest

from expectations import HOST, MACHINES, by_function, compile_program, data_accesses, explain

SCALARS = ["char", "short", "int", "long", "float", "double", "void *"]


class Layouts:
    """Declares structs, and lists their scalars as (designator, whether a union holds it)."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.names = (f"m{number}" for number in range(10**6))
        self.source = ""

    def member(self, depth):
        name = next(self.names)
        bounds = [self.random.randint(1, 5) for _ in range(self.random.choice([0, 0, 0, 1, 1, 2]))]
        declarator = name + "".join(f"[{bound}]" for bound in bounds)
        element = name + "".join(f"[{self.random.randrange(bound)}]" for bound in bounds)
        kind = self.random.choice(["scalar"] * 5 + ["bits"] + ["nested", "anonymous"] * (depth < 3))
        if kind == "bits":
            return f"unsigned {name} : {self.random.randint(1, 31)};", []
        if kind == "scalar":
            alignment = self.random.choice([""] * 9 + [" __attribute__((aligned(32)))"])
            return f"{self.random.choice(SCALARS)} {declarator}{alignment};", [(element, False)]
        body, leaves = self.aggregate(depth + 1)
        if kind == "anonymous":
            return f"{body};", leaves
        if self.random.random() < 0.3:
            self.source += f"typedef {body} {name}_t;\n"
            body = f"const {name}_t"
        return f"{body} {declarator};", [(f"{element}.{leaf}", shared) for leaf, shared in leaves]

    def aggregate(self, depth, tag=""):
        keyword = "union" if depth and self.random.random() < 0.2 else "struct"
        packing = self.random.choice([""] * 5 + ["__attribute__((packed))"])
        members = [self.member(depth) for _ in range(self.random.randint(1, 6))]
        return (f"{keyword} {packing} {tag} {{ {' '.join(text for text, _ in members)} }}",
                [(leaf, shared or keyword == "union")
                 for _, leaves in members for leaf, shared in leaves])


def without_indexes(designator):
    return "".join(part.rpartition("[")[0] + "[]" if "[" in part else part
                   for part in designator.split("]"))


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("machine", MACHINES)
def test_offset_gives_the_path(tmp_path, machine, compiler):
    layouts, probes = Layouts(f"{machine} {compiler}"), []
    for number in range(40):
        body, leaves = layouts.aggregate(0, f"s{number}")
        layouts.source += f"{body};\n"
        probes += [(f"struct s{number}", *leaf)
                   for leaf in layouts.random.sample(leaves, min(len(leaves), 8))]
    assert len(probes) > 100
    (tmp_path / "layouts.h").write_text("#include <stddef.h>\n" + layouts.source)

    # Both ABIs lay these out alike, so the host can say what offsetof is.
    (tmp_path / "offsets.c").write_text('#include "layouts.h"\n#include <stdio.h>\n'
                                        "int main(void) {\n" + "".join(
                                            f'printf("%zu ", offsetof({type_}, {leaf}));\n'
                                            for type_, leaf, _ in probes) + "}\n")
    offsets = subprocess.check_output(compile_program(
        tmp_path / "offsets", [tmp_path / "offsets.c"], "-w", compiler, HOST)).split()

    (tmp_path / "probes.c").write_text('#include "layouts.h"\n' + "".join(
        f"__typeof__((({type_} *)0)->{leaf}) probe{number}(volatile {type_} *object)"
        f"{{ return object->{leaf}; }}\n" for number, (type_, leaf, _) in enumerate(probes)))
    functions = by_function(explain(compile_program(
        tmp_path / "probes", [tmp_path / "probes.c"], "-O1 -g -w -shared", compiler, machine)))

    for number, ((type_, leaf, shared), offset) in enumerate(zip(probes, offsets, strict=True)):
        (row,) = data_accesses(functions[f"probe{number}"])
        assert (row.get("type"), row.get("offset")) == (type_, int(offset)), (leaf, row)
        paths = [row["path"], *row.get("alternatives", [])]
        assert without_indexes(leaf) in paths and (shared or len(paths) == 1), (leaf, row)
