"""python3 -m tools.guest: run a script in a guest, or print the path of a cross sysroot."""
import argparse
import sys
from pathlib import Path

from .archive import sysroot
from .host import ARCHITECTURES, GuestError
from .kernel import SUITES
from .machine import Guest


def placed_file(text: str) -> tuple[str, Path]:
    source, _, destination = text.partition(":")
    if not Path(source).exists():
        raise argparse.ArgumentTypeError(f"{source} does not exist")
    return destination or f"/usr/local/bin/{Path(source).name}", Path(source)


def run_script(options: argparse.Namespace) -> int:
    guest = Guest(ARCHITECTURES[options.arch], options.kernel, dict(options.file), options.module,
                  options.debug, options.cpus, options.memory, options.append, options.sysroot)
    status = guest.run(options.script.read(), options.results, options.timeout)
    print((options.results / "console").read_text(errors="replace"), end="")
    return status


def print_sysroot(options: argparse.Namespace) -> int:
    print(sysroot(ARCHITECTURES[options.arch], options.packages))
    return 0


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 -m tools.guest")
    commands = parser.add_subparsers(required=True)
    native = next((name for name, each in ARCHITECTURES.items() if each.native), "x86_64")

    run = commands.add_parser("run", help="run a shell script as root in a guest")
    run.set_defaults(command=run_script)
    run.add_argument("script", type=argparse.FileType(), help="a file, or - for standard input")
    run.add_argument("results", type=Path, help="gets the files that the script leaves")
    run.add_argument("--arch", choices=ARCHITECTURES, default=native)
    run.add_argument("--kernel", choices=SUITES, default="6.1")
    run.add_argument("--file", type=placed_file, action="append", default=[],
                     metavar="PATH[:GUEST_PATH]", help="copy this in; by default onto the PATH")
    run.add_argument("--module", action="append", default=[], help="load this kernel module")
    run.add_argument("--debug", action="store_true", help="bring the kernel's DWARF")
    run.add_argument("--cpus", type=int, default=1,
                     help="with more than one, samples land only where a basic block starts")
    run.add_argument("--memory", type=int, default=1024, metavar="MEGABYTES")
    run.add_argument("--append", default="", help="add to the kernel's command line")
    run.add_argument("--sysroot", type=Path, help="take shared libraries from here")
    run.add_argument("--timeout", type=float, default=600, metavar="SECONDS")

    root = commands.add_parser("sysroot", help="print the path of a sysroot, making it if need be")
    root.set_defaults(command=print_sysroot)
    root.add_argument("arch", choices=ARCHITECTURES)
    root.add_argument("packages", nargs="+")
    return parser.parse_args()


def main() -> int:
    options = parse_options()
    try:
        return int(options.command(options))
    except GuestError as error:
        print(f"guest: {error}", file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(main())
