"""With a recording, each kind of fault gets its reason, its buffer and the line to edit."""

from dataclasses import replace
from pathlib import Path

import pytest

from sanitize_runner.diagnosis import diagnose
from sanitize_runner.diagnosis.explanation import reasons
from sanitize_runner.model.values import FaultingThread, FrameValues, Value
from tests.diagnosis.scene import line_of
from tests.diagnosis.scenes import (
    COPY,
    FILL,
    LAUNCH,
    PLANE,
    READ,
    SCENES,
    XY,
    A,
    B,
    I,
    below,
    gather,
    inside,
    plane,
    row,
)
from tests.support import BASE, numbers_in


def reason_of(name):
    return name.partition(":")[0]


@pytest.mark.parametrize("name", SCENES)
def test_with_a_recording(name):
    scene = SCENES[name]
    explanation = scene.explain()
    assert explanation.hypotheses[0].reason == reason_of(name)
    assert explanation.diagnosis.confidence in ("likely", "certain")
    assert explanation.diagnosis.fix_at.line == line_of("// FIX")
    if scene.buffer == "shared":
        assert (explanation.culprit.name, explanation.culprit.size) == (
            "tile",
            scene.buffers["shared"],
        )
    elif "pointer" not in reason_of(name):
        assert explanation.culprit.host_name == scene.buffer
        assert explanation.culprit.measured.address == scene.address_of(scene.buffer)


@pytest.mark.parametrize("name", SCENES)
def test_a_log_alone_is_right_or_says_that_it_is_not_sure(name):
    diagnosis = SCENES[name].explain(is_recorded=False).diagnosis
    is_modest = diagnosis.confidence == "possible" or diagnosis.cause == "past-end"
    assert diagnosis.cause == reasons()[reason_of(name)].cause or is_modest


def test_the_caret_is_under_the_access_that_gives_the_address():
    caret = SCENES["one-too-far"].explain().diagnosis.caret
    line = Path("app.cu").read_text().split("\n")[caret.line - 1]
    assert line[caret.column - 1 :][: caret.length] == "in[i + 1]"
    assert numbers_in(caret.note) == [100, 100]


def test_the_buffer_is_the_one_that_the_pointer_began_in():
    scene = row(f"{I}\nif (i == 0) out[len + 140] = 1;  // FAULT", below(1, lambda i: 240))
    explanation = scene.explain()
    assert explanation.culprit.name == "out"
    assert explanation.culprit.host_name == "a"
    assert explanation.culprit.element_type == "float"
    assert explanation.landing.allocation.base == scene.address_of("a")


def test_a_log_alone_names_no_buffer_where_two_fit():
    scene = row(f"{I}\nfloat x = out[i] + in[i];  // FAULT", below(128), **READ)
    explanation = scene.explain(is_recorded=False)
    assert explanation.diagnosis.cause == "missing-bounds-check"
    assert explanation.culprit.name is None
    assert explanation.culprit.size == 400


def test_a_measured_argument_overrules_the_sources_default():
    scene = SCENES["count-too-large"]
    scene = replace(scene, host=scene.host.replace(" k<<<", "m = 7; k<<<"))
    assert scene.explain().hypotheses[0].details["value"] == 120


def test_a_replay_that_misses_the_address_explains_nothing():
    explanation = row(COPY, below(100, lambda i: i + 103)).explain()
    assert explanation.diagnosis.cause == "past-end"
    assert explanation.diagnosis.fix_at is None


def test_where_the_count_and_the_size_could_each_be_wrong_both_are_shown():
    host = f"{A}\n{B}\n k<<<2, 64>>>(a, b, m);"
    arguments = {"out": "a", "in": "b", "len": 120}
    scene = row(f"{I}\nif (i < len) out[i] = 1;  // FAULT", below(120), host, arguments=arguments)
    diagnosis = scene.explain().diagnosis
    assert (diagnosis.cause, diagnosis.confidence) == ("undersized-allocation", "possible")
    assert diagnosis.fix_at.line == line_of("(&a,")
    assert [(r.cause, r.fix_at.line) for r in diagnosis.rivals] == [
        ("wrong-argument", line_of("<<<"))
    ]


def test_the_overruns_of_one_short_buffer_share_a_root():
    host = f"cudaMalloc(&a, n);\n{B}\n{LAUNCH}"
    bodies = [f"{I} if (i >= len) return;\nout[i] = 1;  // FAULT", f"\n\n{COPY}"]
    width = max(map(len, bodies))
    scenes = [
        row(each.ljust(width), below(100), host, buffers=dict(a=100, b=400)) for each in bodies
    ]
    first, second = (each.explain().root for each in scenes)
    assert first == second
    assert first[0] == "undersized-allocation"


def test_a_core_dump_tells_which_of_two_gathers_it_was():
    body = f"{I} int p = in[i], q = in[i + 1];\nif (i == 5) len = out[p] + out[q];  // FAULT"
    body = body.replace("in[", "((const int*)in)[")
    scene = row(body, lambda i: [107] * (i == 5), access="read")
    held = (Value("p", "int", "3", 3), Value("q", "int", "107", 107))
    scene.dump = FaultingThread((0, 0, 0), (5, 0, 0), (FrameValues("k", "app.cu", 4, (), held),))
    caret = scene.explain().diagnosis.caret
    assert (
        Path("app.cu").read_text().split("\n")[caret.line - 1][caret.column - 1 :][:6] == "out[q]"
    )


def test_a_loop_stays_within_the_end_that_a_core_dump_gives_it():
    body = f"""{I} const int* rows = (const int*)in; int start = rows[i], end = rows[i + 1];
    for (int j = start; j < end; j++) len += in[j] * out[rows[j]];  // FAULT"""
    host = f"{B}\n{A}\ncudaFree(a);\n{LAUNCH}"
    scene = row(body, below(1, lambda i: 7), host, access="read", buffers=dict(b=400, a=400))
    held = (Value("start", "int", "0", 0), Value("end", "int", "5", 5))
    scene.dump = FaultingThread((0, 0, 0), (0, 0, 0), (FrameValues("k", "app.cu", 4, (), held),))
    assert scene.explain().diagnosis.cause == "use-after-free"


def test_a_size_is_followed_through_a_constructor_and_a_method():
    owner = """struct Array { size_t count; Array(size_t n) : count(n) {}
    size_t bytes() { return count * sizeof(float); } };"""
    host = f"Array sized(m);  // FIX\ncudaMalloc(&a, sized.bytes());\n{B}\n{LAUNCH}"
    scene = row(COPY, below(100), host, owner, buffers=dict(a=200, b=400))
    assert scene.explain().diagnosis.fix_at.line == line_of("// FIX")


def test_a_read_of_what_another_block_writes_is_certain_but_its_reason_is_not():
    body = f"{I} if (i >= len) return;\nout[i] = 1;\nlen = out[len - 1 - i];  // FAULT"
    scene = row(body, below(36, lambda i: 99 - i), access="read", is_uninitialized=True)
    explanation = scene.explain()
    assert [(each.reason, each.confidence) for each in explanation.hypotheses] == [
        ("unwritten", "certain"),
        ("written-by-another-block", "possible"),
    ]


def test_scaled_data_with_a_negative_index_may_have_overflowed():
    body = f"{I} int t = ((int*)in)[i];\nint at = t * len / 86400000;\nout[at] = 1;  // FAULT"
    diagnosis = row(body, below(1, lambda i: -20)).explain().diagnosis
    assert (diagnosis.cause, diagnosis.confidence) == ("index-overflow", "possible")
    assert [each.cause for each in diagnosis.rivals] == ["bad-index-data"]


def test_a_size_that_the_hosts_data_shares_is_in_bytes():
    host = "char* h = (char*)malloc(n);\ncudaMalloc(&a, n);\ncudaMemcpy(a, h, n, kind);\n"
    scene = row(COPY, below(100), f"{host}{B}\n{LAUNCH}", buffers=dict(a=100, b=400))
    assert scene.explain().hypotheses[0].reason == "count-in-bytes"


def test_a_limit_that_is_a_minimum_by_any_spelling():
    body = f"{I} int end = 4 * i + 4 < len ? 4 * i + 4 : len;\n"
    body += "for (int p = 4 * i; p < end; p++) *out = in[p + 1];  // FAULT"
    scene = row(body, lambda i: [p + 1 for p in range(4 * i, min(4 * i + 4, 100))], **READ)
    assert scene.explain().diagnosis.cause == "off-by-one"


def test_a_wider_row_that_the_kernel_fills_is_no_wrong_stride():
    body = f"{XY}\nif (x < w && y < h) out[y * (w + 1) + x + 1] = 1;  // FAULT"
    diagnosis = plane(body, inside(lambda x, y: y * 21 + x + 1)).explain().diagnosis
    assert diagnosis.cause != "stride-mismatch"


def reasons_for(scene):
    return [(each.reason, each.confidence) for each in scene.explain().hypotheses]


def test_a_loop_that_ended_long_before_does_not_wrap_round():
    scene = row(
        """for (int c = threadIdx.x; c < 50; c += blockDim.x)
        *out = in[c] + out[(int)in[99] + c];  // FAULT""",
        lambda i: [128 + i] * (i < 50),
        access="read",
    )
    assert scene.explain().culprit.host_name == "a"


def test_a_threads_own_count_may_outgrow_its_list():
    scene = row(
        f"""{I} if (i >= 10) return; int found = 0;
        for (int j = 0; j < len; j++) if (in[j] > i) out[found++ * 10 + i] = j;  // FAULT""",
        below(10, lambda i: 100 + i),
    )
    assert reasons_for(scene) == [("unchecked-count", "possible"), ("short-allocation", "possible")]


def test_an_index_at_the_very_count_may_be_right_and_its_table_short():
    assert reasons_for(SCENES["one-based-index"])[1:] == [("last-entry", "likely")]


def test_no_guard_is_advised_where_no_thread_is_in_range():
    scene = row("out[len + 9 + threadIdx.x] = 1;  // FAULT", lambda i: [109 + i % 64])
    assert scene.explain().diagnosis.cause == "wrong-argument"


def test_the_other_overruns_of_the_line_are_named():
    evidence = (
        row(f"{I}\nout[i] = in[i];  // FAULT", below(128), **READ).explain().diagnosis.evidence
    )
    assert "For that thread, `out[i]` would be out of bounds too." in evidence


def test_a_count_that_the_grid_is_cut_to_is_no_swap_with_one_that_it_is_made_of():
    scene = replace(
        row("", below(112)),
        kernel=f"__global__ void k(float* out, int given, int len) {{ {I}\n"
        "if (i < len) out[i] = given;  // FAULT\n}",
        host=f"{A}\n{B}\nint full = n + 12;\n k<<<(full + 63) / 64, 64>>>(a, n, full);",
        arguments={"out": "a", "given": 100, "len": 112},
    )
    assert reasons_for(scene)[0] == ("short-allocation", "possible")


def test_a_loop_down_from_the_count_may_be_meant_if_another_buffer_has_the_item():
    body = "for (int j = len; j >= 0; j--)\nout[j] = in[j];  // FAULT"
    host = f"{A}\ncudaMalloc(&b, (n + 1) * sizeof(float));\n{LAUNCH}"
    scene = row(body, lambda i: [100], host, buffers=dict(a=400, b=404))
    assert ("counts-down-from-count", "likely") not in reasons_for(scene)


def test_an_offset_that_suits_another_buffer_leaves_this_one_short():
    body = f"{I} if (i >= len) return;\nfloat v = in[len + i];\nout[len + i] = v;  // FAULT"
    host = f"{A}\ncudaMalloc(&b, 2 * n * sizeof(float));\n{LAUNCH}"
    scene = row(body, below(100, lambda i: 100 + i), host, buffers=dict(b=800, a=400))
    assert reasons_for(scene)[0] == ("short-allocation", "possible")


def test_a_hash_with_a_negative_remainder_may_have_overflowed():
    body = f"""{I} int h = 0; for (int j = 0; j < 8; j++) h = h * 31 + ((char*)in)[i + j];
    out[h % len] = 1;  // FAULT"""
    assert reasons_for(row(body, below(1, lambda i: -2)))[0] == ("negative-remainder", "possible")


@pytest.mark.parametrize(("bins", "reason"), [(1, "top-value"), (5, "unclamped-value")])
def test_a_bin_is_off_by_one_only_if_none_lies_further_out(bins, reason):
    body = f"{I} if (i >= len) return;\nout[(int)(in[i] * len)] = 1;  // FAULT"
    assert reasons_for(row(body, below(bins, lambda i: 100 + i)))[0][0] == reason


@pytest.mark.parametrize(("number", "reason"), [(1, "never-written"), (2, "written-if")])
def test_in_a_loop_a_later_kernel_has_run_before_all_launches_but_the_first(number, reason):
    step = f"__global__ void step(float* v, const float* x) {{ {I} if (x[i] > 0) v[i] = 1; }}"
    host = f"{A}\n{B}\nwhile (more()) {{\n{LAUNCH}\nstep<<<2, 50>>>(b, a); }}"
    case = row(COPY, below(100), host, step, is_uninitialized=True, **READ).case()
    launch = case.measured.launch._replace(number_of_kernel=number)
    case = replace(case, measured=case.measured._replace(launch=launch))
    given = {each.reason for each in diagnose(case).hypotheses}
    assert given - {"unwritten"} == {reason}


def test_a_freed_address_that_is_in_use_again_is_no_unwritten_buffer():
    host = f"{B}\ncudaFree(b);  // FIX\n{A}\n{LAUNCH}"
    arguments = {"out": "a", "in": "a", "len": 100}
    scene = row(COPY, below(100), host, buffers=dict(a=400), arguments=arguments)
    diagnosis = replace(scene, access="read", is_uninitialized=True).explain().diagnosis
    assert (diagnosis.cause, diagnosis.confidence) == ("use-after-free", "likely")
    assert diagnosis.fix_at.line == line_of("// FIX")


def test_blocks_that_overfill_a_row_are_no_sure_sign_of_a_short_guard():
    scene = row(
        "if (threadIdx.x < len) out[threadIdx.x * 4 + blockIdx.x] = 1;  // FAULT",
        lambda i: [i % 64 * 4 + i // 64] * (i % 64 < 25),
        f"{A}\n{B}\n k<<<6, 64>>>(a, b, m);",
        arguments={"out": "a", "in": "b", "len": 25},
        grid=(6,),
    )
    assert reasons_for(scene)[0][1] == "possible"


def test_a_window_that_is_never_tested_against_the_buffers_length():
    body = f"{XY} if (x >= 8 || y >= 8) return;\nout[(y + 25) * w + x + 3] = 1;  // FAULT"
    scene = plane(body, inside(lambda x, y: (y + 25) * 20 + x + 3, w=8, h=8))
    assert reasons_for(scene)[0] == ("untested-length", "possible")


def test_an_index_that_another_buffer_has_room_for():
    scene = gather(70)
    scene.kernel = scene.kernel.replace("out[i] = table[id]", "out[id] = 0;\nlen = table[id]")
    assert reasons_for(scene)[0] == ("valid-in-another-buffer", "possible")


def test_a_template_argument_may_be_the_wrong_count():
    host = f"{A}\n{B}\nfloat h[100];\ncudaMemcpy(b, h, 400, kind);\n k<120><<<2, 64>>>(a, b, m);"
    body = "for (int j = 0; j < N; j++)\n*out += in[j];  // FAULT"
    scene = row(body, lambda i: [100], host + "  // k<<<", "template <int N>", **READ)
    scene.arguments["len"] = 7
    diagnosis = replace(scene, written={"b": 400}).explain().diagnosis
    assert (diagnosis.cause, diagnosis.fix_at.line) == ("wrong-argument", line_of("k<120>"))


def test_a_pointer_that_is_null_in_a_later_launch_may_be_optional():
    case = SCENES["null-pointer"].case()
    launch = case.measured.launch._replace(number_of_kernel=2)
    diagnosis = diagnose(replace(case, measured=case.measured._replace(launch=launch))).diagnosis
    assert (diagnosis.cause, diagnosis.fix_at.line) == ("null-pointer", line_of("// FAULT"))


def test_a_counter_is_followed_through_a_branch_that_each_turn_takes_alike():
    body = f"""{I} bool is_active = i < 10; int at = i ^ (i >> 5);
    for (int p = 0; p < 10; p++) if (is_active) {{ at += 10;
      *out = in[at]; }}  // FAULT"""
    host = f"{A}\n{B}\nfloat* h = new float[n];\ncudaMemcpy(b, h, n * 4, kind);\n{LAUNCH}"
    scene = row(body, below(10, lambda i: 100 + i), host, **READ)
    assert reasons_for(scene)[0] == ("last-turn", "possible")


def test_an_if_around_a_pragma_leaves_no_doubt():
    def confidence(line):
        body = f"{I}\n#ifdef FAST\n{line}\n#endif\nout[i] = 1;  // FAULT"
        return reasons_for(row(body, below(128)))[0][1]

    assert (confidence("#pragma unroll"), confidence("i /= 2;")) == ("likely", "possible")


MODEST = {
    "size-rounds-down": replace(
        gather(3),
        kernel=gather(0).kernel.replace("table[id]", "table[id >> 5]").replace("// FIX", ""),
        host=gather(0).host.replace("m * sizeof(float));", "n / 32 * sizeof(float));  // FIX"),
        buffers=dict(a=400, b=12, ids=400),
    ),
    "shared-operand": row(
        "if (threadIdx.x < 50) *out = in[blockIdx.x * len + threadIdx.x];  // FAULT",
        lambda i: [i // 64 * 50 + i % 64] * (i % 64 < 50),
        f"{A}\ncudaMalloc(&b, m * sizeof(float));\n k<<<2, 64>>>(a, b, m);  // FIX",
        buffers=dict(a=400, b=200),
        arguments={"out": "a", "in": "b", "len": 50},
        **READ,
    ),
    "only-the-count": row(
        "int before = len;  // FIX\nfor (int j = 0; j < len; before = j++)\n"
        "*out += in[before];  // FAULT",
        lambda i: [100],
        **READ,
    ),
    "one-too-far": row(
        f"{I} if (i < 10) out[len + i] = 1;  // FAULT // FIX", below(10, lambda i: 100 + i)
    ),
    "scaled-data": row(
        f"{I} int cell = (int)in[i];\nint hash = cell * 73856093;  // FIX\n"
        "out[hash % len] = 1;  // FAULT",
        below(1, lambda i: -20),
    ),
    "short-allocation": row(
        f"{I}\nif (i < len) out[i] = in[i];  // FAULT",
        below(40, lambda i: 80 + i),
        f"{A}  // FIX\ncudaMalloc(&b, 2 * m * sizeof(float));\n"
        "for (int at = 0; more(); at += 40)\n k<<<1, 64>>>(a + at, b + at, 40);",
        buffers=dict(a=400, b=800),
        arguments={"out": BASE + 320, "in": BASE + 1024 + 320, "len": 40},
        grid=(1,),
    ),
}


@pytest.mark.parametrize("reason", MODEST)
def test_what_is_only_possible_still_has_its_line(reason):
    explanation = MODEST[reason].explain()
    assert explanation.hypotheses[0].reason == reason
    assert explanation.diagnosis.confidence == "possible"
    assert explanation.diagnosis.fix_at.line == line_of("// FIX")


def test_swapped_arguments_that_only_a_later_access_would_fill_the_buffer_with():
    body = """if (threadIdx.x >= 49) return; float top = in[threadIdx.x * h];  // FAULT
    for (int j = 1; j < w; j++) top += in[threadIdx.x * h + j];"""
    host = f"{A}\n{B}\nint w = atoi(argv[3]), h = atoi(argv[4]);\n k<<<1, 64>>>(a, b, h, w);"
    shape = dict(grid=(1,), block=(64,), buffers=dict(a=400, b=400))
    shape["arguments"] = {"out": "a", "in": "b", "w": 2, "h": 4}
    scene = plane(body, lambda x, _: [4 * x] * (x < 49), host, **READ, **shape)
    assert reasons_for(scene)[0] == ("swapped-arguments", "likely")


def test_rows_that_step_by_another_argument_than_their_columns_end_at():
    body = f"""{XY} if (x >= w) return;
    *out = in[(y * y / (x + 1)) * h + x];  // FAULT"""
    scene = plane(body, inside(lambda x, y: y * y // (x + 1) * 30 + x, h=6), **READ)
    assert reasons_for(scene)[0] == ("wrong-stride", "possible")


LONG_WINDOW = row(
    FILL,
    below(100, lambda i: 60 + i),
    f"{A}\n{B}\n k<<<2, 64>>>(a + 60, b, n);",
    arguments={"out": BASE + 240, "in": "b", "len": 100},
)


def test_a_window_that_the_host_makes_too_long_is_not_the_guards_fault():
    causes = [each.cause for each in LONG_WINDOW.explain().hypotheses]
    assert "wrong-argument" in causes
    assert "missing-bounds-check" not in causes


def test_a_count_from_part_of_the_way_in_is_held_to_what_is_left():
    diagnosis = LONG_WINDOW.explain().diagnosis
    count = next(each for each in (diagnosis, *diagnosis.rivals) if each.cause == "wrong-argument")
    assert numbers_in(count.summary) == [100, 60, 40]
    assert numbers_in(count.fix) == [60]


def test_a_step_from_a_loop_over_a_range_can_make_a_remainder_negative():
    body = f"{I}\nfor (int step : steps) *out += in[(i + step) % len];  // FAULT"
    scene = row(body, below(1, lambda i: -1), before="__constant__ int steps[2];", **READ)
    assert reasons_for(scene)[0] == ("negative-remainder", "likely")


@pytest.mark.parametrize(
    ("step", "host"),
    [
        ("size_t step = w * sizeof(float);  // FIX", PLANE),
        (
            "int step = w;",
            "int bytes = n * sizeof(float); cudaMalloc(&a, bytes * m); cudaMalloc(&b, bytes * m);\n"
            " k<<<dim3(3, 4), dim3(8, 8)>>>(a, b, bytes, m);  // FIX",
        ),
    ],
)
def test_a_step_in_bytes_is_mended_where_nothing_else_needs_it(step, host):
    body = f"{XY} if (x >= 20 || y >= h) return;\n{step}\nout[y * step + x] = 1;  // FAULT"
    arguments = {"out": "a", "in": "b", "w": 20 if host is PLANE else 80, "h": 30}
    scene = plane(body, inside(lambda x, y: y * 80 + x), host, arguments=arguments)
    chosen = scene.explain().hypotheses[0]
    assert (chosen.reason, chosen.fix_at.line) == ("stride-in-bytes", line_of("// FIX"))


def test_a_possible_stride_with_no_argument_to_blame_joins_no_other_finding():
    body = f"{XY}\nif (x < w && y < h) out[y * 64 + x] = 1;  // FAULT"
    explanation = plane(body, inside(lambda x, y: y * 64 + x)).explain()
    assert (explanation.diagnosis.cause, explanation.root) == ("stride-mismatch", None)
