"""diff: gains and losses, in shares and in time, and what is only noise."""
import json
import os

import pytest

import saved
import support
from saved import dump, field, struct


@pytest.fixture
def diff(tmp_path):
    def run(old, new, *options, **settings):
        return support.run("diff", saved.write(tmp_path / "old.json", old),
                           saved.write(tmp_path / "new.json", new), *options, **settings)

    return run


def changes(result):
    return {row.get("path", row["class"]): row for row in json.loads(result.stdout)["changes"]}


def node(next_samples, key_samples, **more):
    return dump(struct("struct node", field("next", next_samples, 64), field("key", key_samples)),
                **more)


def test_names_get_the_room_at_80_columns(diff):
    same = dump(struct("struct connection", field("last_active", 100)))
    text = diff(same, same, env=os.environ | {"COLUMNS": "80"}).stdout
    (row,) = [line for line in text.splitlines() if line.startswith("100.0%")]
    assert row.split()[-2:] == ["connection", "last_active"] and "~" in row and len(row) <= 80


def test_gains_losses_and_noise(diff):
    old, new = node(6000, 1000, no_access=3000), node(2000, 1020, no_access=6980)
    rows = changes(diff(old, new, "--format", "json"))
    assert list(rows) == ["next", "no_access", "key"]
    assert rows["next"]["share"] == {"change": -0.4, "p_value": 0, "significant": True}
    assert rows["next"]["rate"]["change"] == -400e6
    assert not rows["key"]["share"]["significant"] and not rows["key"]["rate"]["significant"]

    lines = {line.split()[0]: line for line in diff(old, new).stdout.splitlines() if line}
    assert lines["60.0%"].split() == "60.0% 20.0% -40.0 600.0 200.0 -400.0 struct node next".split()
    assert lines["10.0%"].endswith("within noise")


def test_time_can_change_while_shares_do_not(diff):
    row = changes(diff(node(600, 400), node(1800, 1200), "--format", "json"))["next"]
    assert row["rate"]["significant"] and not row["share"]["significant"]


def test_the_same_work_sampled_slower_and_for_longer_is_no_change(diff):
    slow = dump(struct("struct node", field("next", 1200, 64, period=10 ** 7),
                       field("key", 800, period=10 ** 7)), frequency=100, seconds=20)
    assert "Every difference is within sampling noise" in diff(node(6000, 4000), slow).stdout


def test_a_changed_layout_matches_by_name(diff):
    new = dump(struct("struct node", field("next", 100, 8), field("key", 400), layout="reordered"))
    row = changes(diff(node(600, 400), new, "--format", "json"))["next"]
    assert row["layout_changed"]
    assert [(row[side]["offset"], row[side]["samples"]) for side in ("old", "new")] == [
        (64, 600), (8, 100)]
    assert "offset 64 -> 8" in diff(node(600, 400), new).stdout


def test_namesakes_stay_apart(diff):
    def pair(first, second):
        return dump(struct("struct item", field("id", first), layout="1"),
                    struct("struct item", field("id", second), layout="2"))

    rows = json.loads(diff(pair(900, 100), pair(100, 900), "--format", "json").stdout)["changes"]
    assert sorted(row["share"]["change"] for row in rows) == [-0.8, 0.8]


def test_lost_debug_info_is_not_a_gain_for_nobody(diff):
    rows = changes(diff(node(600, 400), dump(untyped=1000), "--format", "json"))
    assert rows["untyped"]["share"]["change"] == 1 and rows["next"]["new"]["samples"] == 0


def test_empty_dumps(diff):
    assert "Neither has any samples" in diff(dump(), dump(seconds=0)).stdout
    rows = changes(diff(dump(seconds=0), node(5, 5), "--format", "json"))
    assert rows["next"]["share"]["p_value"] == rows["next"]["rate"]["p_value"] == 1


def test_top_bounds_the_table(diff):
    assert "and 1 more" in diff(node(9, 5), node(5, 9), "--top", "1").stdout


def test_unlike_events_are_refused(diff):
    result = diff(node(5, 5), node(5, 5, event="page-faults"), status=1)
    assert "cpu-clock" in result.stderr and "page-faults" in result.stderr


def test_hostile_names_stay_text(diff):
    assert saved.is_plain_text(diff(saved.hostile(), node(5, 5)).stdout)
    assert saved.HOSTILE in changes(diff(saved.hostile(), node(5, 5), "--format", "json"))


def test_a_recording_does_not_differ_from_its_own_dump(chase, tmp_path):
    recording, dumps = tmp_path / "a.rec", tmp_path / "a.json"
    support.run("-p", chase.pid, "-u", "-d", "0.5", "--record", recording, "--format", "json",
                "-o", dumps)
    row = changes(support.run("diff", recording, dumps, "--format", "json"))["next"]
    assert row["old"]["samples"] == row["new"]["samples"] > 0


def test_a_struct_that_was_reordered_between_builds(tmp_path):
    for name in ("gateway", "gateway-reordered"):
        support.run("-u", "--record", tmp_path / name, "--", support.BUILD / "demo" / name, "0.5")
    result = support.run("diff", tmp_path / "gateway", tmp_path / "gateway-reordered",
                         "--format", "json")
    assert any(row["layout_changed"] and row["old"]["offset"] != row["new"]["offset"]
               for row in changes(result).values() if row.get("type") == "struct session")
