import pytest

from sanitize_runner.logs.recorder_frames import launch_moment, without_recorder
from sanitize_runner.model.records import Frame
from sanitize_runner.recorder.queries import buffer_at, failed_call, faulting_launch
from tests.recorder.rig import FAULT, SCALE, line_of, lines, pointer


def test_a_fault_is_joined_to_its_own_launch(rig, one_fault):
    [launch] = one_fault.faults
    assert launch.kernel == SCALE
    assert launch.demangled == "scale(float*, int)"
    assert launch.number == 1982
    assert launch.number_of_kernel == 991
    assert launch.grid == (4, 2, 1)
    assert launch.block == (32, 1, 1)
    assert launch.shared_bytes == 128
    assert launch.arguments[1] == FAULT
    assert launch.module == str(rig.program)
    assert line_of("launches scale") in lines(launch.stack)


def test_the_sanitizer_hears_nothing_of_the_recorders_failing_questions(one_fault):
    assert [name for name, _ in one_fault.reports] == [SCALE]


def test_a_stack_with_no_tag_gives_what_the_candidates_have_in_common(one_fault):
    [(_, stack)] = one_fault.reports
    [launch] = one_fault.faults
    group = faulting_launch(one_fault.recording, "scale(float *, int)", without_recorder(stack))
    assert group.only is None
    assert group.count == 1000
    assert group.grid == (4, 2, 1)
    assert group.arguments == (launch.arguments[0], None)


def test_a_race_is_joined_by_the_kernels_name_alone(one_fault):
    assert faulting_launch(one_fault.recording, "shift", ()).count == 1000
    assert faulting_launch(one_fault.recording, "other", ()) is None


def test_a_launch_from_an_unknown_place_is_not_guessed(one_fault):
    elsewhere = (Frame("main", module="program", pc=1),)
    assert faulting_launch(one_fault.recording, "shift", elsewhere) is None


def test_a_stack_that_is_cut_inside_the_tag_spells_nothing():
    high, low = Frame("sanitize_runner_tag_4e"), Frame("sanitize_runner_tag_06")
    assert launch_moment((high, low, Frame("main"))) == 0x4E06
    assert launch_moment((high,)) is None


def test_every_route_to_the_driver_is_recorded(rig):
    launches = rig.scenario("routes").faults
    assert [launch.grid[0] for launch in launches] == [1, 2, 3, 4, 5]
    assert {launch.arguments for launch in launches} == {((0x1234).to_bytes(8, "little"), FAULT)}


def test_a_kernel_in_a_graph_leads_to_where_it_was_captured(rig):
    run = rig.scenario("graph", 3)
    assert [launch.number for launch in run.faults] == [1, 2, 3]
    assert pointer(run.faults[0]) == 0x20
    assert line_of("captures scale") in lines(run.faults[0].capture_stack)
    assert run.recording.launch_counts == {SCALE: 3, "shift": 3}


def test_a_kernel_that_is_only_captured_has_not_run(rig):
    recording = rig.scenario("graph", 0).recording
    assert recording.launch_counts == {}
    assert recording.saw_every_launch


def test_an_edited_graph_gives_no_stale_arguments(rig):
    run = rig.scenario("graph", 1, "edited")
    assert run.launches_behind(*run.reports[0]) is None
    assert run.recording.blindness == ("opaque-graph",)


def test_each_refused_call_has_its_own_values(rig):
    run = rig.scenario("refused")
    stacks = [without_recorder(stack) for _, stack in run.reports]
    wide, long, longer, huge = (failed_call(run.recording, stack, 1) for stack in stacks)
    assert wide.launch.block == (2048, 1, 1)
    assert long.target.width == 2**31
    assert buffer_at(run.recording, long, long.target.address).size == 100
    assert longer.target.width == 2**32
    assert huge.target.width == 2**40
    assert huge.result == 2
    assert run.recording.launch_counts == {}


def test_a_million_launches_stay_bounded_and_keep_each_fault_and_its_buffer(rig):
    run = rig.scenario("million")
    assert sum(path.stat().st_size for path in run.folder.iterdir()) < 32 * 2**20
    assert run.recording.launch_counts == {SCALE: 999_999, "shift": 2}
    assert [launch.number for launch in run.faults] == [9991, 500_001, 1_000_001]
    buffers = [buffer_at(run.recording, launch, pointer(launch)) for launch in run.faults]
    assert [buffer.size for buffer in buffers] == [1000, 1, 4000]


def test_the_kernel_that_hung_is_named_and_not_the_one_before(rig):
    [unfinished] = rig.scenario("hangs", 1).recording.processes[0].unfinished
    assert unfinished.only.kernel == SCALE
    assert line_of("launches the last") in lines(unfinished.only.stack)


def test_a_late_hang_is_exact_where_the_host_waits_at_each_step(rig):
    [unfinished] = rig.scenario("hangs", 5000, "waits").recording.processes[0].unfinished
    assert unfinished.only.number == 5001


def test_a_late_hang_in_a_stream_of_launches_is_one_of_the_last(rig):
    [unfinished] = rig.scenario("hangs", 5000).recording.processes[0].unfinished
    [group] = unfinished.groups
    assert group.first.number + group.count - 1 == 5001


def test_a_programs_own_streams_get_no_host_function_so_either_launch_may_have_hung(rig):
    [unfinished] = rig.scenario("hangs_among_streams").recording.processes[0].unfinished
    assert {group.first.kernel for group in unfinished.groups} == {"shift", SCALE}


@pytest.mark.parametrize("scenario", ["one_fault", "threads"])
def test_a_program_that_ends_by_itself_leaves_nothing_unfinished(rig, scenario):
    assert rig.scenario(scenario).recording.processes[0].unfinished == ()
