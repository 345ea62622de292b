"""JSON dumps made to order, for the tests of what reads them."""
import json
import zlib

PERIOD = 1_000_000
HOSTILE = 'a"b\\c\n\x1b[2J\u202e}'


def field(path, samples, offset=0, writes=0, comm="app", period=PERIOD, **more):
    site = {"pid": 70, "comm": comm, "cgroup": "/app.service", "object": "/srv/app",
            "function": "balance", "insn": "0x12c3", "source": "queue.c:41", "samples": samples,
            "writes": writes}
    return {"path": path, "offset": offset, "size": 8, "samples": samples,
            "reads": samples - writes, "writes": writes, "weight": samples * period,
            "sites": [site], **more}


def struct(name, *fields, layout="", space="user"):
    return {"id": f"{zlib.crc32((name + layout).encode()):016x}", "name": name, "size": 256,
            "space": space, "samples": sum(row["samples"] for row in fields), "fields": [*fields]}


def dump(*types, untyped=0, no_access=0, event="cpu-clock", frequency=1000, **more):
    typed = sum(row["samples"] for row in types)
    reason = {"class": "untyped", "reason": "no_debug_info", "object": "/lib/libz.so.1",
              "samples": untyped}
    return {"schema": 1, "version": "0.1.0", "host": "db1", "arch": "x86_64", "target": "pid 70",
            "start": "2026-01-02T03:04:05.678Z", "seconds": 10.0, "partial": False,
            "event": {"name": event, "unit": "nanoseconds" if event == "cpu-clock" else "events",
                      "frequency": frequency, "skid": "previous", "approximate": False},
            "samples": {"total": typed + untyped + no_access, "typed": typed, "frame": 0,
                        "untyped": untyped, "no_access": no_access, "unplaced": 0, "lost": 0},
            "reasons": [reason] if untyped else [], "types": [*types], "sharing": [], **more}


def ordinary(**more):
    return dump(struct("struct queue", field("load.window", 600, 156), field("head", 200, 0, 50)),
                struct("double", field("", 100, via="struct matrix.values")),
                untyped=60, no_access=40, **more)


def hostile():
    row = field(HOSTILE, 10, comm=HOSTILE)
    row["sites"][0] |= dict.fromkeys(("function", "source", "cgroup", "object"), HOSTILE)
    return dump(struct(HOSTILE, row), host=HOSTILE, target=HOSTILE)


def write(path, *dumps):
    path.write_text("".join(json.dumps(each) + "\n" for each in dumps))
    return path


def is_plain_text(text):
    return all(character.isprintable() or character in "\n\t" for character in text)
