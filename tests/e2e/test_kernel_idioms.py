"""A kernel's own ways to reach data, in small programs that pass for a vmlinux."""
import subprocess

import pytest

from expectations import KINDS, check_cases, compile_program, explain

LINKING = "-O2 -g -nostdlib -static -fno-pie -Wl,-e,start_kernel"
FLAGS = {
    "aarch64": "-Wl,-Ttext-segment=0xffff800008000000 -fno-section-anchors "
               "-fstack-protector-strong -mstack-protector-guard=sysreg "
               "-mstack-protector-guard-reg=sp_el0 -mstack-protector-guard-offset=16",
    "x86_64": "-Wl,-Ttext-segment=0xffffffff81000000 -mcmodel=kernel",
}


def build_kernel(directory, source, machine):
    kernel, types, btf = directory / "vmlinux", directory / "types.o", directory / "btf"
    # Without reordering, the per-CPU variables lie where clang's BTF says.
    compile_program(kernel, [source], f"{LINKING} -fno-toplevel-reorder {FLAGS[machine]}",
                    machine=machine)
    subprocess.run(["clang", "-target", "bpf", "-ffreestanding", "-g", "-c", "-xc",
                    KINDS / "kernel.h", "-o", types], check=True)
    subprocess.run(["llvm-objcopy", f"--dump-section=.BTF={btf}", types], check=True)
    subprocess.run(["llvm-objcopy", f"--add-section=.BTF={btf}", kernel], check=True)
    return kernel


def strip_data_symbols(kernel):
    """As kallsyms is without CONFIG_KALLSYMS_ALL."""
    symbols = map(str.split, subprocess.check_output(["llvm-nm", kernel], text=True).splitlines())
    subprocess.run(["llvm-objcopy", *(f"--strip-symbol={name}" for _, kind, name in symbols
                                      if kind not in "tT"), kernel], check=True)


@pytest.mark.parametrize("types, data_symbols", [("dwarf", True), ("btf", True), ("btf", False)])
def test_arm64(tmp_path, types, data_symbols):
    source = KINDS / "kernel_arm64.c"
    kernel = build_kernel(tmp_path, source, "aarch64")
    if not data_symbols:
        strip_data_symbols(kernel)
    check_cases(explain(kernel, "--types", types), source)


def test_btf_without_data_symbols(tmp_path):
    source = KINDS / "kernel_btf.c"
    kernel = build_kernel(tmp_path, source, "x86_64")
    strip_data_symbols(kernel)
    check_cases(explain(kernel, "--types", "btf"), source)
