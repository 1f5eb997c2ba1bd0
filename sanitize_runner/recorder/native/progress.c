/* How far each stream has got, so that after a kill the kernel that was running can be named.
 *
 * A wait that returns shows that a stream has finished. Between waits, a mark does: a host function
 * queued behind a launch. Marks hold the stream up, so only some launches get one. */
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>

#include "recorder.h"

enum { STREAM_LEGACY = 1, STREAM_PER_THREAD = 2 };
enum { MARK_BURST = 32, NANOSECONDS_PER_MARK = 10 * 1000 * 1000, SLOT_BITS = 16 };

Word stream_handle(const Call *call, Word stream) {
    if (stream) return stream;
    return strstr(call->name, "_pt") ? STREAM_PER_THREAD : STREAM_LEGACY;
}

static bool is_stream(const Stream *stream, Word context, Word handle) {
    return stream->context == context && stream->handle == handle &&
           (handle != STREAM_PER_THREAD || stream->thread == (uint64_t)pthread_self());
}

uint32_t stream_slot(Word context, Word handle) {
    uint32_t slot = 0;
    for (uint32_t i = 0; i < process->stream_count; i++) {
        Stream *stream = &process->streams[i];
        if (is_stream(stream, context, handle)) return i + 1;
        if (stream->finished >= stream->launched) slot = i + 1;
    }
    if (process->stream_count < MAX_STREAMS) slot = ++process->stream_count;
    if (!slot) return 0;
    Stream *stream = &process->streams[slot - 1];
    stream->context = context;
    stream->handle = handle;
    stream->thread = (uint64_t)pthread_self();
    return slot;
}

/* Host functions on several streams wait for one another, and are reported to deadlock there. */
bool may_mark(void) {
    return process->stream_count == 1 && process->streams[0].handle == STREAM_LEGACY;
}

bool mark_is_due(void) {
    static int64_t paid_until;
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    int64_t now = time.tv_sec * 1000000000 + time.tv_nsec;
    if (paid_until > now + MARK_BURST * NANOSECONDS_PER_MARK) return false;
    paid_until = (paid_until > now ? paid_until : now) + NANOSECONDS_PER_MARK;
    return true;
}

static void finish(Stream *stream, Moment moment) {
    Moment known = stream->finished;
    while (known < moment && !atomic_compare_exchange_weak(&stream->finished, &known, moment)) {
    }
}

static void reached(void *data) {
    Word ticket = (Word)data;
    finish(&process->streams[ticket % (1 << SLOT_BITS) - 1], ticket >> SLOT_BITS);
}

bool mark(uint32_t slot, Moment moment) {
    return driver_call_back(process->streams[slot - 1].handle, reached,
                            (void *)(moment << SLOT_BITS | slot));
}

/* A handle of 0 stands for every stream of the context; a context of 0 for no stream at all. */
static Word wait_for(Call *call, Word context, Word handle) {
    Moment launched[MAX_STREAMS];
    if (!store_lock()) return forward(call);
    uint32_t count = context ? process->stream_count : 0;
    for (uint32_t i = 0; i < count; i++) {
        Stream *stream = &process->streams[i];
        bool is_awaited = handle ? is_stream(stream, context, handle) : stream->context == context;
        launched[i] = is_awaited ? stream->launched : 0;
    }
    store_unlock();

    process->threads_waiting++;
    Word returned = forward(call);
    process->threads_waiting--;
    if (result_of(returned) == 0)
        for (uint32_t i = 0; i < count; i++) finish(&process->streams[i], launched[i]);
    return returned;
}

Word wait_for_stream(Call *call, Word stream) {
    return wait_for(call, driver_context(), stream_handle(call, stream));
}

Word on_stream_wait(Call *call) { return wait_for_stream(call, call->argument[0]); }
Word on_context_wait(Call *call) { return wait_for(call, driver_context(), 0); }
Word on_other_wait(Call *call) { return wait_for(call, 0, 0); }

Word on_context_wait_v2(Call *call) {
    return wait_for(call, call->argument[0] ? call->argument[0] : driver_context(), 0);
}
