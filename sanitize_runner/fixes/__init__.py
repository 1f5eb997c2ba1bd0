"""Explanations -> patches that are not tried yet.

A patch is offered only for an explanation that is at least likely, and only if the edit follows
from it. All else that could mend the fault is an alternative, for the author or a trial to choose.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from sanitize_runner.diagnosis.case import Case
from sanitize_runner.diagnosis.explanation import Explanation, Hypothesis
from sanitize_runner.fixes import (
    arguments,
    arrays,
    barriers,
    copies,
    edges,
    fills,
    frees,
    guards,
    indices,
    launches,
    leaks,
    masks,
    pointers,
    sizes,
    splits,
    tails,
    vectors,
)
from sanitize_runner.fixes.edits import Fix, changes_by
from sanitize_runner.fixes.mending import Mending
from sanitize_runner.model.patches import Patch

MAX_CANDIDATES = 6
#: By the name of the reason. One that is missing here leaves too much open for any edit.
FIXERS: dict[str, Callable[[Mending], Iterable[Fix]]] = {
    "no-guard": guards.add,
    "no-mask": masks.add,
    "either-guard": guards.require_both,
    "inclusive-guard": guards.make_exclusive,
    "inclusive-clamp": guards.lower_the_clamp,
    "wrong-limit": guards.use_the_other_limit,
    "one-too-far": edges.past_the_end,
    "guard-too-short": edges.past_the_end,
    "beyond-its-data": edges.past_the_end,
    "counts-down-from-count": edges.start_one_lower,
    "one-sided-guard": guards.limit_both_ends,
    "negative-remainder": indices.keep_the_remainder_positive,
    "negative-index": edges.before_the_start,
    "unsigned-wrap": edges.before_the_start,
    "sentinel-index": edges.at_a_marker,
    "one-based-index": edges.count_from_0,
    "one-based-in-a-row": edges.count_from_0,
    "top-value": edges.at_the_top,
    "unclamped-value": edges.at_the_top,
    "signed-byte-index": edges.read_as_unsigned,
    "straddling-vector": tails.shorten,
    "misaligned": vectors.align,
    "scaled-data": indices.widen_the_product,
    "wrapped-address": indices.widen_the_product,
    "wrong-stride": indices.step_by,
    "wrong-host-stride": indices.step_by,
    "pitch-in-bytes": indices.pitch_in_elements,
    "narrow-arithmetic": indices.widen,
    "swapped-arguments": arguments.exchange,
    "swapped-buffers": arguments.exchange,
    "swapped-table": arguments.exchange,
    "other-buffer": arguments.pass_the_other_buffer,
    "other-argument": arguments.pass_the_other_value,
    "other-name": indices.use_the_other_name,
    "swapped-grid": arguments.exchange,
    "swapped-launch": arguments.exchange,
    "pitch-and-width": arguments.exchange,
    "count-in-bytes": arguments.count_elements,
    "count-of-parts": arguments.count_vectors,
    "count-too-large": arguments.pass_the_buffers_count,
    "last-chunk": arguments.shorten_the_last_step,
    "size-in-elements": sizes.scale_to_bytes,
    "wrong-sizeof": sizes.use_the_elements_size,
    "size-rounds-down": sizes.round_up,
    "one-more-item": sizes.enlarge,
    "short-allocation": sizes.enlarge,
    "shorter-than-its-copy": sizes.enlarge,
    "shorter-than-its-array": sizes.enlarge,
    "as-short-as-its-data": sizes.enlarge,
    "slot-per-block": sizes.enlarge,
    "short-dynamic-shared": sizes.enlarge,
    "short-array": arrays.enlarge,
    "sized-for-other-data": sizes.size_by_the_data,
    "barrier-between": barriers.place,
    "barrier-at-loop-end": barriers.place,
    "barrier-in-a-branch": splits.split_the_branch,
    "read-then-write": splits.split_the_statement,
    "shared-update": barriers.update_atomically,
    "short-grid": launches.round_the_grid_up,
    "grid-rounds-to-0": launches.round_the_grid_up,
    "empty-launch": launches.skip_if_empty,
    "block-too-large": launches.shrink_the_block,
    "too-much-shared": launches.opt_in_to_shared_memory,
    "offset-in-bytes": copies.offset_in_elements,
    "copy-too-long": copies.shorten,
    "copy-direction": copies.turn_round,
    "short-fill": copies.lengthen,
    "never-written": fills.initialise,
    "copied-border": fills.initialise,
    "read-border": fills.initialise,
    "written-in-part": fills.initialise,
    "host-pointer": pointers.pass_the_devices_copy,
    "host-field": pointers.replace_the_field_too,
    "stale-pointer": pointers.take_the_pointer_again,
    "moved-pointer": frees.free_by_its_start,
    "freed": frees.free_later,
    "freed-before-its-owner": frees.forget_after_the_free,
    "owner-is-copied": frees.take_by_reference,
    "freed-twice": frees.free_once,
    "wrong-free": frees.free_by_its_own_call,
    "owner-keeps-pointer": frees.empty_the_source,
    "leak": leaks.add_a_free,
    "forgotten-free": leaks.add_a_free,
}
#: These take the buffer's size to be right, and keep the kernel within it.
_HOLD_BACK = (
    arguments.count_elements,
    arguments.count_vectors,
    arguments.pass_the_buffers_count,
    arguments.shorten_the_last_step,
    edges.past_the_end,
    edges.start_one_lower,
    guards.add,
    guards.lower_the_clamp,
    guards.make_exclusive,
    guards.use_the_other_limit,
    indices.step_by,
)
#: The others write C++.
_WRITE_PYTHON = (masks.add, guards.make_exclusive)


def patches_for(case: Case, explanation: Explanation) -> tuple[Patch | None, list[Patch]]:
    """The patch, if there is one, and the alternatives."""
    chosen = explanation.hypotheses[0]
    found = {
        patch.diff: (patch, hypothesis is chosen and follows and chosen.confidence != "possible")
        for hypothesis in reversed(explanation.hypotheses)
        for patch, follows in reversed(list(_patches(case, hypothesis)))
    }
    candidates = list(islice(reversed(found.values()), MAX_CANDIDATES))
    offered = next((patch for patch, is_offered in candidates if is_offered), None)
    return offered, [patch for patch, _ in candidates if patch is not offered]


def _patches(case: Case, hypothesis: Hypothesis) -> Iterator[tuple[Patch, bool]]:
    fixer, at = FIXERS.get(hypothesis.reason), hypothesis.fix_at
    if not (fixer and at) or (at.source.is_python and fixer not in _WRITE_PYTHON):
        return
    mending = Mending(case, hypothesis)
    is_disputed = fixer in _HOLD_BACK and mending.overrun.host_data.is_copied_beyond
    for fix in fixer(mending):
        changes = changes_by(filter(None, fix.edits)) if fix.edits and all(fix.edits) else {}
        if patch := Patch.between(changes, fix.summary, hypothesis.cause):
            yield patch, fix.follows and not is_disputed
