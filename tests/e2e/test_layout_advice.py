"""The layout advice is true: a compiler, given the proposed order, agrees with every figure."""
import json
import random
import re
import subprocess
from dataclasses import dataclass

import pytest

import support

STRUCTS = 16
PRELUDE = """
#include <stddef.h>
#include "program.h"
struct pair { char tag; long value; };
struct wide { char before[70]; int value; char after[30]; };
union either { int value; char bytes[11]; };
#ifdef __cplusplus
struct plain_base { long value; char tag; };
struct open_base { open_base() {} long value; char tag; };
struct polymorphic_base { virtual void act() {} int value; };
struct empty_base {};
#else
#define alignas _Alignas
#endif
"""
# A declaration, and what to put after the member's name to reach a scalar in it.
KINDS = [("char {}", ""), ("short {}", ""), ("int {}", ""), ("long {}", ""), ("void *{}", ""),
         ("unsigned {}:3", ""), ("unsigned long {}:37", ""), ("unsigned char {}:7", ""),
         ("struct pair {}", ".value"), ("struct wide {}", ".value"), ("union either {}", ".value"),
         ("char {}[61]", None), ("int {}[19]", None), ("long double {}", None),
         ("short {}[3]", None), ("char {}[90]", None)]
BASES = ["plain_base", "open_base", "polymorphic_base", "empty_base", "empty_base, open_base"]


@dataclass
class Struct:
    name: str
    head: str
    members: dict
    touched: list

    def source(self, name, order):
        body = "".join(f"{self.members[member]}; " for member in order)
        return f"struct {self.head.format(name)} {{ {body}}};\n"


def generate(rng, name, cplusplus):
    packed = not cplusplus and rng.random() < 0.25
    head = "__attribute__((packed)) {}" if packed else "{}"
    if cplusplus:
        head += " : " + rng.choice(BASES)
    # Debug info does not mark a struct as packed: only a misaligned member gives it away.
    members = {"lead": "char lead", "odd": "long odd"} if packed else {}
    reachable = []
    for index in range(rng.randint(8, 20)):
        declaration, inner = rng.choice(KINDS)
        if ":" not in declaration and not packed and rng.random() < 0.05:
            declaration = f"alignas({rng.choice([16, 32, 64])}) {declaration}"
        members[f"m{index}"] = declaration.format(f"m{index}")
        if inner is not None:
            reachable.append(f"m{index}{inner}")
    if not cplusplus and rng.random() < 0.3:
        members["tail"] = "int tail[]"
    touched = rng.sample(reachable, min(len(reachable), rng.randint(2, 5)))
    return Struct(name, head, members, touched)


def workload(structs):
    """Each access is to a fresh page, so page faults sample every member equally and exactly."""
    text = PRELUDE + "#include <sys/mman.h>\n"
    calls = ""
    for struct in structs:
        text += struct.source(struct.name, struct.members)
        for index, path in enumerate(struct.touched):
            function = f"touch_{struct.name}_{index}"
            text += (f"NOINLINE void {function}(volatile struct {struct.name} *object)"
                     f"{{ USE((long)object->{path}); }}\n")
            calls += f"{function}((struct {struct.name} *)(pages += 65536));\n"
    return text + ("int main(void) { char *pages = (char *)mmap(0, 1 << 26, PROT_READ, "
                   "MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); madvise(pages, 1 << 26, MADV_NOHUGEPAGE);"
                   f"{calls} }}\n")


def measure(build, path, compiler, declarations):
    """Asks the compiler for each struct's size, and the bits that each member occupies."""
    text = PRELUDE + """
static void bits(const char *name, const void *object, size_t size) {
    size_t first = 0, end = 0;
    for (size_t bit = 0; bit < size * 8; bit++)
        if (((const unsigned char *)object)[bit / 8] >> bit % 8 & 1)
            first = end ? first : bit, end = bit + 1;
    printf(",\\"%s\\": [%zu, %zu]", name, first, end);
}
int main(void) { static char memory[8192] __attribute__((aligned(64)));
"""
    for struct, order in declarations:
        text += "{" + struct.source("probe", order) + "struct probe *p = (struct probe *)memory;"
        text += 'printf("{\\"size\\": %zu", sizeof(*p));\n'
        for member in {*order, *struct.touched} - {"tail"}:
            fill = (f"p->{member} = -1" if ":" in struct.members.get(member, "") else
                    f"memset((char *)&p->{member}, 255, sizeof(p->{member}))")
            text += f'memset(memory, 0, 8192); {fill}; bits("{member}", p, sizeof(*p));\n'
        text += 'puts("}"); }\n'
    path.write_text(text + "}\n")
    output = subprocess.check_output([build(path, compiler, "-O0 -w")], text=True)
    return [json.loads(line) for line in output.splitlines()]


def lines_spanned(places, paths):
    """An array longer than a line does not count."""
    spans = [range(*places[path]) for path in paths]
    return len({bit // 512 for bits in spans if len(bits) <= 512 for bit in bits})


@pytest.mark.parametrize("compiler, suffix", [
    ("gcc", ".c"), ("gcc", ".cc"), pytest.param("clang", ".c", marks=pytest.mark.matrix),
    pytest.param("clang", ".cc", marks=pytest.mark.matrix)])
def test_a_compiler_agrees_with_the_proposed_order(build, tmp_path, compiler, suffix):
    rng = random.Random(compiler + suffix)
    structs = [generate(rng, f"s{index}", suffix == ".cc") for index in range(STRUCTS)]
    source, recording = tmp_path / f"workload{suffix}", tmp_path / "recording"
    source.write_text(workload(structs))
    # Or a class that is never constructed is only declared in the debug info.
    every_class = {"gcc": "-femit-class-debug-always", "clang": "-fstandalone-debug"}[compiler]
    support.run("-u", "-e", "page-faults", "-c", 1, "--record", recording, "--",
                build(source, compiler, f"-O1 -g -w {every_class}"))
    dump = support.dump("report", recording)

    advice = []
    for struct in structs:
        # A load of a bitfield may cover its neighbours, and the first of them is then blamed.
        struct.touched = [field["path"].removesuffix("[]") for field in support.fields(dump)
                          if field["type"] == f"struct {struct.name}"]
        view = support.run("report", recording, "--type", struct.name).stdout
        advice.append(view[re.search("^[•*] ", view, re.M).start():])
    orders = [re.findall(r"^ +(\d+)(?::(\d))? +(?:alignas\((\d+)\))?.*?"
                         r"\b(m\d+|lead|odd|tail)\b[^ ]*;", text, re.M) for text in advice]
    before = measure(build, tmp_path / f"before{suffix}", compiler,
                     [(struct, list(struct.members)) for struct in structs])
    after = measure(build, tmp_path / f"after{suffix}", compiler,
                    [(struct, [row[-1] for row in order] or list(struct.members))
                     for struct, order in zip(structs, orders)])

    for struct, text, order, old, new in zip(structs, advice, orders, before, after):
        context = struct.source(struct.name, struct.members) + text
        prose = " ".join(text.split())
        spanned = int(re.search(r"spans? (\d+) cache line", prose)[1])
        assert spanned == lines_spanned(old, struct.touched), context
        assert "No order is proposed" not in prose, context
        if not order:
            continue
        assert sorted(row[-1] for row in order) == sorted(struct.members), context
        assert "tail" not in struct.members or order[-1][-1] == "tail", context
        for byte, bit, alignment, member in order:
            assert member == "tail" or new[member][0] == int(byte) * 8 + int(bit or 0), context
            assert not alignment or f"alignas({alignment})" in struct.members[member], context
        lines, size = re.search(r"puts them in (\d+), and .*? (\d+) bytes", prose).groups()
        assert int(lines) == lines_spanned(new, struct.touched) < spanned, context
        assert int(size) == new["size"], context
    assert sum(map(bool, orders)) >= STRUCTS // 2
