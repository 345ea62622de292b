"""The programs that are measured, and building them with notes."""
import hashlib
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Sequence

from ..guest.archive import source_package
from ..guest.host import Architecture, cached, run
from . import notes

# One release, so that the figures of two machines can be compared.
SUITE = "bookworm"


@dataclass(frozen=True)
class Program:
    name: str
    package: str
    language: str
    sources: tuple[str, ...]
    flags: tuple[str, ...] = ()
    excluded: tuple[str, ...] = ()
    generated_headers: tuple[str, ...] = ()  # by its own build; empty ones will do


PROGRAMS = {program.name: program for program in (
    Program("lua", "lua5.4", "C", ("src/*.c",),
            ("-DLUA_USE_POSIX", '-DDEB_HOST_MULTIARCH=""'), ("luac.c",),
            ("lua5.4-deb-multiarch.h",)),
    Program("zlib", "zlib", "C", ("*.c",), ("-shared", "-fPIC", "-DHAVE_UNISTD_H")),
    Program("libyaml", "libyaml", "C", ("src/*.c",),
            ("-shared", "-fPIC", "-Iinclude", '-DYAML_VERSION_STRING=""',
             *(f"-DYAML_VERSION_{part}=0" for part in ("MAJOR", "MINOR", "PATCH")))),
    Program("leveldb", "leveldb", "C++", ("db/*.cc", "table/*.cc"),
            ("-shared", "-fPIC", "-DNDEBUG", "-I.", "-Iinclude", "-DLEVELDB_PLATFORM_POSIX"),
            ("*_test*", "c.cc", "leveldbutil.cc")),
    Program("pugixml", "pugixml", "C++", ("src/pugixml.cpp",), ("-shared", "-fPIC", "-DNDEBUG")),
    Program("ninja", "ninja-build", "C++",
            tuple(f"src/{name}.cc" for name in (
                "build", "build_log", "deps_log", "eval_env", "graph", "manifest_parser", "state")),
            ("-shared", "-fPIC", "-DNDEBUG")),
)}


def compile_with_notes(architecture: Architecture, sources: Sequence[Path], flags: Sequence[str],
                       directory: Path, binary: Path) -> None:
    """At -O2, in `directory`, on every processor."""
    is_c = all(source.suffix == ".c" for source in sources)
    compiler = f"{architecture.triplet}-{'gcc' if is_c else 'g++'}"
    with TemporaryDirectory() as scratch, ThreadPoolExecutor(os.cpu_count()) as pool:
        def compile_one(number: int) -> str:
            output = f"{scratch}/{number}.o"
            run(compiler, "-O2", *flags, *notes.GCC_FLAGS, "-c", sources[number], "-o", output,
                cwd=directory)
            return output

        objects = list(pool.map(compile_one, range(len(sources))))
        run(compiler, *flags, *objects, "-lm", "-o", binary, cwd=directory)


def built(program: Program, architecture: Architecture) -> Path:
    """From the cache, unless the recipe, the compiler or the way of taking notes has changed."""
    def fill(directory: Path) -> None:
        tree = source_package(SUITE, program.package)
        print(f"building {program.name} for {architecture.name}", file=sys.stderr)
        for name in program.generated_headers:
            (directory / name).touch()
        sources = sorted(path.relative_to(tree)
                         for pattern in program.sources for path in tree.glob(pattern)
                         if not any(map(path.match, program.excluded)))
        compile_with_notes(architecture, sources, [*program.flags, f"-I{directory}"], tree,
                           directory / program.name)

    recipe = [repr(program), run(f"{architecture.triplet}-gcc", "--version"),
              Path(notes.__file__).read_text()]
    digest = hashlib.sha256("".join(recipe).encode()).hexdigest()[:8]
    return cached(f"accuracy-{program.name}-{architecture.name}-{digest}", fill) / program.name
