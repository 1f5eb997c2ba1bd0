from sanitize_runner.model.recording import Region
from sanitize_runner.recorder.queries import buffer_at, written_before
from sanitize_runner.recorder.raw import RawBuffer
from sanitize_runner.recorder.selection import obscured_from
from tests.recorder.rig import line_of, lines, pointer


def test_a_buffers_life_has_the_users_lines_in_an_optimised_build(one_fault):
    [launch] = one_fault.faults
    buffer = buffer_at(one_fault.recording, launch, pointer(launch) + 3999)
    assert lines(buffer.allocation_stack)[:2] == [
        line_of("in the helper"),
        line_of("allocates data"),
    ]
    assert lines(buffer.free_stack)[0] == line_of("frees data")
    assert not buffer.is_freed_at(launch.moment)
    assert buffer_at(one_fault.recording, launch, pointer(launch) + 4000) is None


def test_only_writes_before_the_launch_count(one_fault):
    [launch] = one_fault.faults
    written = written_before(buffer_at(one_fault.recording, launch, pointer(launch)), launch)
    [write] = written.writes
    assert write.kind == "memset"
    assert write.region == Region(pointer(launch), 1000)
    assert lines(write.stack)[0] == line_of("clears a quarter")
    assert written.is_complete


def test_every_kind_is_recorded_from_allocation_to_free(rig):
    buffers = rig.scenario("kinds").recording.processes[0].buffers
    assert [(buffer.kind, buffer.size) for buffer in buffers] == [
        ("plain", 100),
        ("pitched", 5120),
        ("managed", 300),
        ("pinned", 400),
        ("stream-ordered", 500),
        ("registered", 64),
        ("virtual", 4096),
        ("virtual", 4096),
    ]
    assert all(buffer.free_stack for buffer in buffers)
    pitched = buffers[1]
    assert pitched.pitch == 512
    assert [write.region for write in pitched.writes] == [
        Region(pitched.address + 2 * 512 + 4, 96, rows=3, pitch=512),
        Region(pitched.address + 1024, 100, rows=2, pitch=512, slices=4, slice_pitch=1024),
    ]


def test_an_address_that_is_used_again_belongs_to_the_buffer_of_its_time(rig):
    run = rig.scenario("reuse")
    stale, fresh = run.faults
    assert pointer(stale) == pointer(fresh)
    assert buffer_at(run.recording, stale, pointer(stale)).is_freed_at(stale.moment)
    assert buffer_at(run.recording, fresh, pointer(fresh)).size == 200


def test_adjoining_copies_are_one_range_that_is_not_claimed_before_it_was_whole(rig):
    run = rig.scenario("writes", 100, 16)
    early, late = run.faults
    [buffer] = run.recording.processes[0].buffers
    assert not written_before(buffer, early).is_complete
    assert [write.region.width for write in written_before(buffer, late).writes] == [1600]


def test_too_many_scattered_copies_are_said_to_be_incomplete(rig):
    run = rig.scenario("writes", 100, 32)
    early, late = run.faults
    [buffer] = run.recording.processes[0].buffers
    assert written_before(buffer, early).is_complete
    assert not written_before(buffer, late).is_complete


def test_a_freed_buffer_is_obscured_by_one_that_is_not_kept():
    def buffer(address, allocated, freed):
        return RawBuffer(1, address, 100, 0, allocated, freed, 0, 0, 0, b"")

    freed = buffer(1000, allocated=1, freed=5)
    assert obscured_from(freed, [buffer(2000, 6, 7), buffer(1050, 8, 9)], range(0)) == 8
    assert obscured_from(freed, [], forgotten=range(20, 30)) == 20
    assert obscured_from(freed, [], forgotten=range(2, 4)) is None


def test_the_peak_is_of_the_buffers_that_lived_at_one_time(rig):
    [process] = rig.scenario("reuse").recording.processes
    at_once = (
        sum(b.size for b in process.buffers if b.allocated <= moment and not b.is_freed_at(moment))
        for moment in (buffer.allocated for buffer in process.buffers)
    )
    assert process.peak_bytes == max(at_once) < sum(buffer.size for buffer in process.buffers)
