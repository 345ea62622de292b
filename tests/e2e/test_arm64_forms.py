"""arm64 instructions that a compiler does not emit on demand, written out and then explained."""
import pytest

from expectations import by_function, compile_program, data_accesses, describe, explain

PRELUDE = """
struct leaf { int colour, depth; long weight; };
struct tree {
        long key;               /* 0 */
        struct leaf *leaf;      /* 8 */
        struct tree *next;      /* 16 */
        int count;              /* 24 */
        short rank;             /* 28 */
        char flag, mark;        /* 30 */
        double x, y;            /* 32 */
        long slots[8];          /* 48 */
        struct leaf leaves[4];  /* 112 */
};
struct tree forest __attribute__((aligned(256)));
"""

# Each runs with a `struct tree *` in x0, a `void *` in x1 and an index in x2. R and W are a read
# and a write of that member of the tree; "?" is untyped.
FORMS = {
    "unsigned_offset": ("ldr w3, [x0, 24]; strh w3, [x0, 28]", "R count, W rank"),
    "bytes": ("ldrb w3, [x0, 30]; strb w3, [x0, 31]", "R flag, W mark"),
    "sign_extending": ("ldrsw x3, [x0, 24]; ldrsh x3, [x0, 28]; ldrsb w3, [x0, 31]",
                       "R count, R rank, R mark"),
    "negative_offset": ("add x3, x0, 32; ldur w4, [x3, -8]; stur x4, [x3, -32]", "R count, W key"),
    "unprivileged": ("ldtr w3, [x0, 24]; sttr x3, [x0]", "R count, W key"),
    "pre_index": ("ldr w3, [x0, 24]!; strh w3, [x0, 4]", "R count, W rank"),
    "post_index": ("ldr x3, [x0], 24; str w3, [x0]", "R key, W count"),
    "post_index_store": ("str x2, [x0], 28; ldrh w3, [x0]", "W key, R rank"),
    "write_back_after_an_unknown_load": ("ldr x3, [x0, 4]!; ldr w4, [x0, 20]", "R *, R count"),
    "register_offset": ("add x3, x0, 48; ldr x4, [x3, x2, lsl 3]", "R slots[]"),
    "extended_offset": ("add x3, x0, 48; ldr x4, [x3, w2, sxtw 3]; str x4, [x3, w2, uxtw 3]",
                        "R slots[], W slots[]"),
    "constant_register_offset": ("mov x3, 24; ldr w4, [x0, x3]", "R count"),
    "base_in_the_index_register": ("mov x3, 24; ldr w4, [x3, x0]", "R count"),
    "shifted_add": ("add x3, x0, x2, lsl 4; ldr w4, [x3, 116]", "R leaves[].depth"),
    "madd": ("mov x3, 176; madd x3, x2, x3, x0; ldr w4, [x3, 24]", "R count"),
    "smaddl": ("mov w3, 176; smaddl x3, w2, w3, x0; ldr w4, [x3, 24]", "R count"),
    "movz_movk": ("movz x3, 1, lsl 16; movk x3, 24; sub x3, x3, 16, lsl 12; ldr w4, [x0, x3]",
                  "R count"),
    "pair": ("ldp x3, x4, [x0, 8]; stp x3, x4, [x0]", "R leaf, R next, W key, W leaf"),
    "pair_types_both_registers": ("ldp x3, x4, [x0, 8]; ldr w5, [x3, 4]; ldr w5, [x4, 24]",
                                  "R leaf, R next, R struct leaf.depth, R count"),
    "pair_replaces_its_base": ("ldp x0, x4, [x0, 8]; ldr w5, [x0, 4]",
                               "R leaf, R next, R struct leaf.depth"),
    "pair_with_write_back": ("ldp x3, x4, [x0], 16; stp d0, d1, [x0, 16]!; ldr d0, [x0, 8]",
                             "R key, R leaf, W x, W y, R y"),
    "pair_signed": ("ldpsw x3, x4, [x0, 112]", "R leaves[].colour, R leaves[].depth"),
    "pair_non_temporal": ("ldnp d0, d1, [x0, 32]; stnp x3, x4, [x0]", "R x, R y, W key, W leaf"),
    "simd": ("ldr q0, [x0, 32]; str d0, [x0, 40]", "R x, W y"),
    "simd_structures": ("add x3, x0, 32; ld1 {v0.2d}, [x3], 16; st1 {v0.2d, v1.2d}, [x3]",
                        "R x, W slots[]"),
    "simd_lane": ("add x3, x0, 40; ld1r {v0.2d}, [x3]; st1 {v0.d}[1], [x3]", "R y, W y"),
    "exclusive": ("add x3, x0, 24; ldaxr w4, [x3]; stlxr w5, w4, [x3]", "R count, W count"),
    "exclusive_status_is_no_pointer": ("mov x3, x0; stxr w3, x2, [x0]; ldr x4, [x3]", "W key, R ?"),
    "acquire_release": ("add x3, x0, 8; ldar x4, [x3]; stlr w2, [x4]",
                        "R leaf, W struct leaf.colour"),
    "acquire_rcpc": ("add x3, x0, 8; ldapr x4, [x3]; ldapur w5, [x4, 4]; stlur w5, [x0, 24]",
                     "R leaf, R struct leaf.depth, W count"),
    "lse": ("add x3, x0, 24; ldaddal w2, w4, [x3]; stset w2, [x3]; casal x4, x5, [x0]",
            "W count, W count, W key"),
    "lse_swap_loads_a_pointer": ("add x3, x0, 8; swpal xzr, x4, [x3]; ldr w5, [x4, 4]",
                                 "W leaf, R struct leaf.depth"),
    "load_replaces_its_base": ("ldr x0, [x0, 8]; ldr w1, [x0, 4]", "R leaf, R struct leaf.depth"),
    "untyped_load_destroys_a_type": ("ldr x0, [x1, 8]; ldr w3, [x0, 24]", "R ?, R ?"),
    "unmodelled_instruction": ("rbit x0, x0; ldr w4, [x0, 24]", "R ?"),
    "csel": ("ldr x3, [x0, 16]; cmp x2, 0; csel x3, x3, x0, eq; ldr w4, [x3, 24]",
             "R next, R count"),
    "csel_with_null": ("cmp x2, 0; csel x3, x0, xzr, eq; ldr w4, [x3, 24]", "R count"),
    "csel_of_two_types": ("ldr x3, [x0, 8]; cmp x2, 0; csel x3, x3, x0, eq; ldr x4, [x3, 8]",
                          "R leaf, R ?"),
    "cbz": ("ldr x3, [x0, 8]; cbz x2, 1f; mov x3, x1; b 2f; 1: ldr w4, [x3, 4]; 2:",
            "R leaf, R struct leaf.depth"),
    "tbz": ("ldr x3, [x0, 8]; tbz x2, 5, 1f; mov x3, x1; b 2f; 1: ldr w4, [x3, 4]; 2:",
            "R leaf, R struct leaf.depth"),
    "adrp_add": ("adrp x3, forest; add x3, x3, :lo12:forest; ldr w4, [x3, 24]", "R count"),
    "adrp_folded": ("adrp x3, forest; str w4, [x3, :lo12:forest+24]", "W count"),
    "adr": ("adr x3, forest; ldr w4, [x3, 24]", "R count"),
    "literal": ("ldr x3, forest+8; ldr w4, [x3, 4]", "R leaf, R struct leaf.depth"),
    "got": ("adrp x3, :got:forest; ldr x3, [x3, :got_lo12:forest]; ldr w4, [x3, 24]", "R count"),
    "call_keeps_x19_and_not_x0": ("mov x19, x0; blr x1; ldr w3, [x19, 24]; ldr w3, [x0, 24]",
                                  "R count, R ?"),
    "authenticated_call": ("mov x19, x0; blraaz x1; ldr w3, [x19, 24]; ldr w3, [x0, 24]",
                           "R count, R ?"),
    "authenticated_return": ("mov x3, x0; cbz x2, 1f; mov x3, x1; retaa; 1: ldr w4, [x3, 24]",
                             "R count"),
    "signed_return_address": ("paciasp; bti c; ldr w3, [x0, 24]; autiasp", "R count"),
    "tag_masked_off": ("and x3, x0, 0x00ffffffffffffff; ldr w4, [x3, 24]", "R count"),
    "sve": ("ptrue p0.b; ld1b z0.b, p0/z, [x1]; cntb x3; ldr w4, [x0, 24]", "R ?, R count"),
    "sve_destroys_what_it_writes": ("cntb x0; ldr w4, [x0, 24]", "R ?"),
    "mte": ("irg x3, x1; gmi x4, x3, xzr; ldr w4, [x0, 24]", "R count"),
}


@pytest.fixture(scope="module")
def functions(tmp_path_factory):
    source = tmp_path_factory.mktemp("forms") / "forms.c"
    clobbers = ", ".join(f'"x{number}"' for number in (0, 3, 4, 5, 19, 30))
    # The nop ends the range in which DWARF says that x0 holds the tree, which the code may undo.
    source.write_text(PRELUDE + "".join(
        f"void {name}(struct tree *tree, void *opaque, long index)"
        f'{{ __asm__ volatile("nop" ::: {clobbers}); __asm__ volatile("{code}"); }}\n'
        for name, (code, _) in FORMS.items()) + "int main(void) { return 0; }\n")
    flags = "-O2 -g -fno-ipa-icf -march=armv8.5-a+sve+memtag"
    return by_function(explain(compile_program(source.with_suffix(""), [source], flags,
                                               machine="aarch64")))


@pytest.mark.parametrize("name", FORMS)
def test_form(functions, name):
    expected = FORMS[name][1].split(", ")
    found = [row["access"][0].upper() + " "
             + ("?" if row["class"] == "untyped" else describe(row).removeprefix("struct tree."))
             for row in data_accesses(functions[name])]
    assert len(found) == len(expected), found
    assert found == [seen if wanted == seen[:2] + "*" else wanted
                     for wanted, seen in zip(expected, found)]
