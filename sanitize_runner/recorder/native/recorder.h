/* What the parts of the library ask of each other. */
#pragma once

#include <link.h>

#include "store.h"

/* Every argument of every wrapped function is an integer or a pointer, and takes one word on x86-64
 * and AArch64. So one signature, as long as the longest, can forward them all. */
typedef uintptr_t Word;
enum { MAX_ARGUMENTS = 11 };
typedef Word Entry(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word);

typedef enum { OWNER_OTHER, OWNER_DRIVER, OWNER_LIBC, OWNER_SANITIZER } Owner;

typedef struct {
    const char *name;
    Entry *real;
    Word argument[MAX_ARGUMENTS];
} Call;

/* A handler makes the call, records it, and returns what it returned. */
typedef Word Handler(Call *call);

static inline Word forward(const Call *call) {
    const Word *a = call->argument;
    return call->real(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10]);
}

/* The low half of a returned word is the CUresult; the rest is undefined. */
static inline int32_t result_of(Word returned) { return (int32_t)returned; }

#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

/* entry_points.c: the wrapper for a function, or the function itself if it needs none. */
Word wrapped(Owner owner, const char *name, Word real);
Handler on_get_proc_address;

/* modules.c */
void module_loaded(struct link_map *module);
void module_unloaded(struct link_map *module);
/* A symbol of a library that the program has loaded, or null. */
void *module_symbol(const char *soname, const char *name);
struct link_map *module_at(Word address);
bool module_is(const struct link_map *module, const char *prefix);
/* Changes whenever an address or a handle may have come to mean something else. */
extern _Atomic uint64_t epoch;

/* stacks.c: the program's stack. Takes the lock itself. */
Ref stack_here(void);

/* programs.c */
Handler on_exec, on_spawn, on_system, on_popen;

/* sanitizer.c */
Handler on_subscribe;
bool sanitizer_is_relayed(void);
extern THREAD_LOCAL bool in_own_call, in_wrapped_call;

/* driver.c: calls of our own. Each gives false or nothing if the driver cannot answer. */
typedef struct {
    Word function;
    Shape shape;
    void **parameters, **extra;
} Request;

Handler on_init, on_unload;
/* Takes the lock itself. */
Ref driver_function(Word handle);
Word driver_context(void);
bool driver_is_capturing(Word stream);
bool driver_call_back(Word stream, void (*callback)(void *), void *data);
bool driver_nodes(Word graph, Word *nodes, size_t *count);
bool driver_node_type(Word node, int *type);
bool driver_node_request(Word node, Request *request);
bool driver_node_graph(Word node, Word *graph);

/* ring.c: room for a record that concerns `span`, in a file that keeps only the latest ones. */
typedef struct {
    const char *base; /* of the file that the rest describes; a forked child gets another */
    Chunk *current;
    uint64_t log_size;
} Ring;

void *ring_add(Ring *ring, File *file, const void *record, uint32_t size, Span span);

/* buffers.c: all need the lock. */
void buffer_allocated(BufferKind kind, Region region, Ref stack);
/* Ends the buffers in the range that were allocated before `moment`. */
void buffers_freed(uint64_t address, uint64_t bytes, Moment moment, Ref stack);
void buffer_written(WriteKind kind, Region region, Ref stack);

static inline Region range(uint64_t address, uint64_t bytes) {
    return (Region){.address = address, .width = bytes, .rows = 1, .slices = 1};
}

/* failures.c: needs the lock. `launch` may be null. */
void call_failed(const Call *call, Failure failure, const Launch *launch);

/* allocations.c */
Handler on_alloc, on_alloc_pitch, on_alloc_managed, on_alloc_host, on_alloc_async, on_host_register,
    on_map, on_free, on_unmap;

/* copies.c */
Handler on_copy, on_copy_to_host, on_copy_peer, on_copy_batch, on_copy_2d, on_copy_3d, on_memset_8,
    on_memset_16, on_memset_32, on_memset_2d_8, on_memset_2d_16, on_memset_2d_32;

/* launches.c */
Handler on_launch, on_launch_cooperative, on_launch_ex, on_graph_launch;
uint32_t launch_size(Ref function);
void launch_describe(Launch *launch, Ref function, const Request *request);

/* sites.c: counts a launch that succeeded. Needs the lock. */
void site_count(const Launch *launch);
bool site_is_new(const Launch *launch);

/* graphs.c */
Handler on_instantiate, on_graph_update, on_graph_edit;
/* Takes the lock itself. */
Ref graph_of(Word executable);

/* tags.c: forwards the call through frames whose names spell the moment. */
Word forward_tagged(const Call *call, Moment moment);

/* progress.c */
Handler on_context_wait, on_context_wait_v2, on_stream_wait, on_other_wait;
Word stream_handle(const Call *call, Word stream);
/* These three need the lock. */
uint32_t stream_slot(Word context, Word handle);
bool may_mark(void);
bool mark_is_due(void);
/* Has the driver tell us when all work up to `moment` on the stream has finished. */
bool mark(uint32_t slot, Moment moment);
Word wait_for_stream(Call *call, Word stream);
