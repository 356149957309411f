"""Tests the planner's handling of replicas whose disks fail, and the arithmetic of automatic volume growth."""

import pytest

from keelhold.cli.restore import _manifest
from keelhold.redis import planner
from keelhold.redis.failover.volume_use import VolumeAlarm, VolumeUse, volume_uses
from keelhold.redis.planner.observation import CLOSED_FENCE, Limits
from keelhold.runtime.objects import Key
from keelhold.workloads.expansion import GrowingPvc, format_size, grown_size_of, next_size
from tests.unit.situations import STAMP, down, healthy, outline, steps, with_member, with_server


def failing(seen, *members):
    for name in members:
        seen = with_server(seen, name, disk_failing=True)
    return seen


def detach(seen, name):
    seen = with_server(seen, "g-0", replicas=seen.servers["g-0"].replicas - {seen.servers[name].address})
    return with_server(seen, name, upstream=None, link_up=False)


def closed(seen):
    return with_server(seen, "g-0", limits=Limits(CLOSED_FENCE))


def test_a_failing_replica_that_the_primary_does_not_need_is_detached_until_its_disk_works():
    seen = failing(healthy(), "g-1")
    assert outline(seen) == ["Detach g-1"]
    seen = detach(seen, "g-1")
    report = planner.plan(seen).report
    assert (outline(seen), report.reason, report.writable, report.needs_attention) == ([], "DiskFailing", True, True)
    assert outline(with_server(seen, "g-1", disk_failing=False)) == ["Attach g-1"]


@pytest.mark.parametrize("members", [("g-1", "g-2"), ("g-0", "g-1", "g-2")])
def test_without_enough_working_replicas_the_fence_closes_and_the_replicas_stay(members):
    seen = failing(healthy(), *members)
    assert (outline(seen)[0], steps(seen)[0].limits.fence) == ("Configure g-0", CLOSED_FENCE)
    assert not {"Detach g-1", "Detach g-2"} & set(outline(seen))
    assert not planner.plan(closed(seen)).report.writable


def test_no_stamp_waits_for_replicas_that_cannot_store_it():
    seen = closed(failing(healthy(), "g-1", "g-2"))
    assert (outline(seen), steps(seen)[0].limits.fence) == (["Restamp g-0"], CLOSED_FENCE)
    assert outline(with_server(seen, "g-0", stamp=STAMP._replace(seq=2))) == []


def test_the_fence_opens_once_a_write_quorum_can_write():
    seen = closed(failing(healthy(), "g-2"))
    assert (outline(seen), steps(seen)[0].limits.fence) == (["Configure g-0", "Detach g-2"], 1)
    assert "Detach g-4" not in outline(failing(healthy(5), "g-2", "g-3", "g-4"))


def test_a_failing_replica_is_attached_to_serve_reads_only_after_the_fence_has_closed():
    seen = detach(failing(healthy(), "g-1", "g-2"), "g-1")
    assert ("Attach g-1" in outline(seen), "Attach g-1" in outline(closed(seen))) == (False, True)


def test_a_group_without_a_fence_stays_writable():
    seen = healthy(2)
    assert outline(failing(seen, "g-1")) == ["Detach g-1", "Restamp g-0"]
    assert outline(failing(seen, "g-0", "g-1")) == []


def test_a_primary_is_not_replaced_because_a_replica_was_detached_for_its_disk():
    seen = with_member(detach(failing(healthy(), "g-1"), "g-1"), "g-0", failing_for=60)
    cut_off = with_server(with_server(seen, "g-0", replicas=frozenset()), "g-2", link_up=False)
    assert "Demote g-0" not in outline(cut_off) + outline(down(seen, "g-2"))


def with_info(seen, name, **fields):
    return with_server(seen, name, info="".join(f"{field}:{value}\r\n" for field, value in fields.items()))


def test_every_member_needs_room_for_its_aof_and_two_copies_of_the_largest_dataset():
    seen = with_info(
        healthy(), "g-0", aof_current_size=500, aof_buffer_length=7, used_memory_dataset=100, used_memory=150
    )
    seen = with_info(seen, "g-1", aof_current_size=30, used_memory_dataset=2**64 - 1, used_memory=20)
    assert {name: use.needed for name, use in volume_uses(seen).items()} == {"g-0": 707, "g-1": 230, "g-2": 200}


def test_a_failed_rewrite_lowers_the_threshold_but_cannot_cause_a_second_step():
    assert [VolumeUse(needed, False).is_short_of(1000) for needed in (800, 801)] == [False, True]
    failed = VolumeUse(500, True)
    assert [failed.is_short_of(size) for size in (1000, next_size(1000, failed.needed))] == [True, False]


def test_the_alarm_goes_off_once_for_each_size_that_is_too_small():
    alarm, seen = VolumeAlarm(), with_info(healthy(), "g-0", aof_current_size=900)
    heard = []
    for sizes in ({}, {"g-0": 2000}, {"g-0": 500}, {"g-0": 500}, {"g-0": 1000}, {"g-5": 1}):
        alarm.sizes = sizes
        heard.append(alarm.goes_off(seen))
    assert heard == [False, False, True, False, True, False]


def pvc(size, capacity=None, **annotations):
    marks = {f"keelhold.io/{name.replace('_', '-')}": value for name, value in annotations.items()}
    status = {"capacity": {"storage": capacity}} if capacity else {}
    return GrowingPvc(
        {"metadata": {"annotations": marks}, "spec": {"resources": {"requests": {"storage": size}}}, "status": status}
    )


def test_a_step_doubles_the_volumes_real_size_until_half_of_it_is_free():
    assert [format_size(next_size(pvc("64Mi", "1Gi").size, gibibytes * 2**30)) for gibibytes in (0, 1, 3)] == [
        "2Gi",
        "2Gi",
        "8Gi",
    ]
    assert format_size(next_size(pvc("1G").size)) == "1908Mi"


def test_damaged_annotations_neither_stop_growth_nor_enlarge_new_pvcs():
    assert grown_size_of([pvc("9Gi"), pvc("2Gi", grown_size="lots")]) is None
    assert grown_size_of([pvc("4Gi", grown_size="1Pi"), pvc("8Gi", grown_size="3Gi")]) == "4Gi"
    assert [pvc("1Gi", expanded_at=text).next_step_at for text in ("x,,-1,²", "9" * 5000, "4,3,2,1")] == [0, 0, 86401]


def test_a_pvc_remembers_its_last_four_steps():
    recorded = pvc("1Gi", expanded_at="1,2,3,4").step_to("2Gi")
    assert GrowingPvc(recorded).next_step_at == 86402


@pytest.mark.parametrize(("max_size", "size"), [(None, "2Gi"), ("4Gi", "4Gi"), ("50Gi", "8Gi")])
def test_the_restore_command_starts_from_the_size_that_the_source_has_grown_to(max_size, size):
    persistence = {"size": "2Gi"} | ({"maxSize": max_size} if max_size else {})
    source = {"metadata": {}, "spec": {"persistence": persistence}, "status": {"volumeSize": "8Gi"}}
    assert _manifest(source, Key("default", "copy"), {}, None)["spec"]["persistence"]["size"] == size
