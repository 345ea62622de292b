"""The Prometheus and pprof formats, read by the programs that they are for."""
import json
import os
import re
import socket
import urllib.error
import urllib.parse
import urllib.request

import pytest

import saved
import support
from saved import dump, field, struct
from support import tool

RULES = support.ROOT / "packaging" / "alerts.yml"


def metrics(*dumps):
    text = support.run("report", "-", "--format", "prometheus", input=json.dumps(dumps)).stdout
    tool("promtool", "check", "metrics", input=text)
    lines = [line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#")]
    series = {name: int(value) for name, value in lines}
    assert len(series) == len(lines)
    return series


def field_series(type_name, path, access, comm="app"):
    return (f'dtlive_field_samples_total{{event="cpu-clock",space="user",comm="{comm}",'
            f'type="{type_name}",field="{path}",access="{access}"}}')


def test_series():
    series = metrics(saved.ordinary())
    assert series['dtlive_samples_total{event="cpu-clock",class="typed"}'] == 900
    assert series[field_series("struct queue", "head", "read")] == 150
    assert series[field_series("struct queue", "head", "write")] == 50
    assert series[field_series("double", "via struct matrix.values", "read")] == 100


def test_at_most_a_thousand_series_and_no_sample_is_dropped():
    big = dump(struct("struct wide", *(field(f"m{i}", i, i) for i in range(1, 3000))))
    series = metrics(big)
    assert len(series) <= 1000 and field_series("struct wide", "m2999", "read") in series
    assert series[field_series("(other)", "", "read", comm="")]
    assert sum(count for name, count in series.items() if "field=" in name) == \
        big["samples"]["typed"]


def test_namesakes_and_hostile_names_make_valid_series():
    namesakes = dump(*(struct("struct item", field("id", 4), layout=layout) for layout in "12"),
                     struct("struct " + "é" * 2000, field("id", 1)))
    assert metrics(namesakes, saved.hostile())[field_series("struct item", "id", "read")] == 8


def test_no_address_is_published():
    assert not any("0x" in name for name in metrics(saved.ordinary(event="mem:0x7f001000/8:w")))


def test_the_alert_fires_only_for_a_hot_member_on_a_busy_host():
    tool("promtool", "check", "rules", RULES)
    tool("promtool", "test", "rules", support.ROOT / "tests" / "e2e" / "alerts_test.yml")


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return "127.0.0.1:%d" % server.getsockname()[1]


def query(address, expression):
    url = f"http://{address}/api/v1/query?" + urllib.parse.urlencode({"query": expression})
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as reply:
            return json.load(reply)["data"]["result"]
    except urllib.error.URLError:
        return []  # it is still starting


def test_prometheus_finds_the_hot_member(chase, background, spawn, tmp_path):
    exporter, server = free_address(), free_address()
    (tmp_path / "prometheus.yml").write_text(json.dumps({
        "global": {"scrape_interval": "500ms"}, "rule_files": [str(RULES)],
        "scrape_configs": [{"job_name": "node", "static_configs": [{"targets": [exporter]}]}]}))
    spawn("prometheus-node-exporter", f"--web.listen-address={exporter}",
          "--collector.disable-defaults", "--collector.textfile",
          f"--collector.textfile.directory={tmp_path}")
    spawn("prometheus", f"--web.listen-address={server}",
          f"--config.file={tmp_path}/prometheus.yml", f"--storage.tsdb.path={tmp_path}/data")
    background("-p", chase.pid, "-u", "-i", "200ms", "--format", "prometheus",
               "-o", tmp_path / "dtlive.prom")

    hottest = "topk(1, sum by (type, field) (rate(dtlive_field_samples_total[1m]))) > 0"
    (member,) = support.wait_until(lambda: query(server, hottest), timeout=60)
    assert member["metric"] == {"type": "struct node", "field": "next"}
    assert query(server, "node_textfile_scrape_error == 0")
    assert query(server, "sum(resets(dtlive_field_samples_total[1m])) == 0")
    assert (tmp_path / "dtlive.prom").stat().st_mode & 0o004, "the exporter has its own user"

    documented = re.findall(r"```promql\n(.*?)```", (support.ROOT / "docs/formats.md").read_text(),
                            re.S)
    assert documented and all(query(server, expression) for expression in documented)


@pytest.fixture
def pprof(tmp_path):
    def run(source, *options):
        profile = tmp_path / "profile.pb.gz"
        support.run("report", "-", "--format", "pprof", "-o", profile, input=json.dumps(source))
        result = tool("go", "tool", "pprof", *options, profile,
                      env=os.environ | {"HOME": str(tmp_path), "GOTOOLCHAIN": "local"})
        assert not result.stderr
        return result.stdout

    return run


def test_pprof_stacks_are_type_member_function(pprof):
    traces = " ".join(pprof(saved.ordinary(), "-traces").split())
    assert "Type: cpu" in traces and "Duration: 10s, Total samples = 1s" in traces
    assert "600ms balance struct queue.load.window struct queue -" in traces
    assert "100ms balance double via struct matrix.values double -" in traces
    assert "60ms /lib/libz.so.1 no_debug_info (untyped) -" in traces
    assert "queue.c:41" in pprof(saved.ordinary(), "-top", "-lines")


def test_pprof_labels_pick_a_process(pprof):
    source = dump(struct("struct a", field("x", 30, comm="web"), field("y", 70, comm="db")))
    top = pprof(source, "-top", "-sample_index=samples", "-tagfocus=comm=web")
    assert "30.00% of 100 total" in top and "struct a.x" in top and "struct a.y" not in top
    assert {"pid:", "comm:", "cgroup:", "space:"} <= set(pprof(source, "-tags").split())


def test_pprof_of_hostile_names_and_of_nothing(pprof):
    assert saved.is_plain_text(pprof(saved.hostile(), "-traces"))
    assert "samples/count" in pprof(dump(), "-raw")


def test_pprof_of_a_live_process(chase, tmp_path):
    support.run("-p", chase.pid, "-u", "-d", "0.5", "--format", "pprof", "-o", tmp_path / "live")
    assert "struct node.next" in tool("go", "tool", "pprof", "-top", tmp_path / "live").stdout
