/* The live buffers, in a treap ordered by address. A freed one moves to the ring of frees. */
#include <stdatomic.h>

#include "recorder.h"

/* Slots count from 1. Empty ones are chained through `higher`. */
static struct {
    const char *base; /* of the file that the rest describes; a forked child gets another */
    uint32_t root, first_empty;
} tree;
static Ring frees;

static Buffer *slot(uint32_t number) { return (Buffer *)files.buffers.base + number - 1; }

static uint64_t priority(uint32_t number) { return hash(0, &number, sizeof number); }

static void split(uint32_t top, uint64_t address, uint32_t *below, uint32_t *from) {
    if (!top) {
        *below = *from = 0;
    } else if (slot(top)->address < address) {
        *below = top;
        split(slot(top)->higher, address, &slot(top)->higher, from);
    } else {
        *from = top;
        split(slot(top)->lower, address, below, &slot(top)->lower);
    }
}

static uint32_t merge(uint32_t low, uint32_t high) {
    if (!low || !high) return low ? low : high;
    if (priority(low) > priority(high)) {
        slot(low)->higher = merge(slot(low)->higher, high);
        return low;
    }
    slot(high)->lower = merge(low, slot(high)->lower);
    return high;
}

/* The link to the highest buffer that overlaps the range, or null. */
static uint32_t *overlapping(uint64_t address, uint64_t bytes) {
    if (tree.base != files.buffers.base) {
        tree.base = files.buffers.base;
        tree.root = tree.first_empty = 0;
    }
    uint32_t *best = NULL;
    for (uint32_t *link = &tree.root; *link;) {
        bool starts_before_end = slot(*link)->address < address + bytes;
        if (starts_before_end) best = link;
        link = starts_before_end ? &slot(*link)->higher : &slot(*link)->lower;
    }
    return best && slot(*best)->address + slot(*best)->bytes > address ? best : NULL;
}

void buffers_freed(uint64_t address, uint64_t bytes, Moment moment, Ref stack) {
    uint32_t *link;
    while ((link = overlapping(address, bytes)) && slot(*link)->allocated < moment) {
        uint32_t number = *link;
        Buffer *buffer = slot(number);
        *link = merge(buffer->lower, buffer->higher);
        process->live_bytes -= buffer->bytes;
        buffer->freed = moment;
        buffer->free_stack = stack;
        ring_add(&frees, &files.frees, buffer, buffer->size, (Span){buffer->allocated, moment});
        buffer->kind = 0;
        buffer->higher = tree.first_empty;
        tree.first_empty = number;
    }
}

static uint32_t take_slot(void) {
    uint32_t number = tree.first_empty;
    if (number) tree.first_empty = slot(number)->higher;
    else if (file_reserve(&files.buffers, (process->buffer_slots + 1) * sizeof(Buffer)))
        number = ++process->buffer_slots;
    return number;
}

void buffer_allocated(BufferKind kind, Region region, Ref stack) {
    uint64_t bytes = region.pitch ? region.pitch * region.rows : region.width;
    if (!bytes) return;
    /* What lay here went without a free, as when its context was destroyed. */
    buffers_freed(region.address, bytes, store_tick(), 0);
    uint32_t number = take_slot(), below, above;
    if (!number) return;
    *slot(number) = (Buffer){
        .size = offsetof(Buffer, writes),
        .address = region.address,
        .bytes = bytes,
        .pitch = region.pitch,
        .allocated = store_tick(),
        .allocation_stack = stack,
    };
    atomic_signal_fence(memory_order_release);
    slot(number)->kind = kind;
    process->live_bytes += bytes;
    if (process->live_bytes > process->peak_bytes) process->peak_bytes = process->live_bytes;
    split(tree.root, region.address, &below, &above);
    tree.root = merge(merge(below, number), above);
}

static bool is_range(Region region) { return region.rows == 1 && region.slices == 1; }

static uint64_t end_of(Region region) {
    return region.address + (region.slices - 1) * region.slice_pitch +
           (region.rows - 1) * region.pitch + region.width;
}

static bool covers(Region old, Region new) {
    if (is_range(old)) return old.address <= new.address && end_of(new) <= end_of(old);
    return hash(0, &old, sizeof old) == hash(0, &new, sizeof new);
}

static bool continues(const Write *old, const Write *new) {
    return old->stack == new->stack && is_range(old->region) && is_range(new->region) &&
           old->region.address <= new->region.address && new->region.address <= end_of(old->region);
}

static void add_write(Buffer *buffer, Write write) {
    size_t count = (buffer->size - offsetof(Buffer, writes)) / sizeof write;
    for (size_t i = 0; i < count; i++)
        if (covers(buffer->writes[i].region, write.region)) return;
    for (Write *old = buffer->writes; old < buffer->writes + count; old++) {
        if (!continues(old, &write)) continue;
        old->last = write.last;
        old->region.width = end_of(write.region) - old->region.address;
        return;
    }
    if (count < MAX_WRITES) {
        buffer->writes[count] = write;
        atomic_signal_fence(memory_order_release);
        buffer->size += sizeof write;
    } else if (!buffer->first_unlisted_write) {
        buffer->first_unlisted_write = write.first;
    }
}

void buffer_written(WriteKind kind, Region region, Ref stack) {
    uint32_t *link = overlapping(region.address, 1);
    if (!link || !region.width || !region.rows || !region.slices) return;
    Moment now = store_tick();
    add_write(slot(*link), (Write){region, now, now, stack, kind});
}
