/* What lies in the raw files. raw.py holds the same layouts: change the two together. */
#pragma once

#include <stdint.h>

#define FORMAT 0x3130304345525253u /* "SRREC001" */

/* An offset into the process's heap file; 0 stands for none. */
typedef uint32_t Ref;
/* A reading of the clock that all processes of a pass share. No two events have the same one. */
typedef uint64_t Moment;

/* The file `run`, which Python creates and every process maps. */
typedef struct {
    _Atomic Moment clock;
    _Atomic uint64_t programs_started;
    _Atomic uint64_t programs_entered;
    _Atomic uint64_t processes_lost;
} Run;

enum {
    GAP_NO_ROOM = 1,
    GAP_NAMELESS_KERNEL = 2,
    GAP_UNSEEN_LAUNCH = 4,
    GAP_OPAQUE_GRAPH = 8,
    GAP_NO_SANITIZER = 16,
};

typedef struct {
    uint64_t context, handle, thread;
    Moment launched;
    _Atomic Moment finished;
} Stream;

enum { MAX_STREAMS = 256 };

/* The start of the heap file. Entries follow it, each behind an EntryHeader. */
typedef struct {
    uint64_t format;
    uint32_t pid;
    int32_t rank;
    uint32_t heap_used;
    _Atomic uint32_t gaps;
    _Atomic uint32_t threads_waiting;
    Ref program;
    uint64_t launch_count;
    uint64_t live_bytes, peak_bytes; /* of its buffers */
    uint32_t buffer_slots, stream_count;
    Stream streams[MAX_STREAMS];
} Process;

typedef enum {
    ENTRY_TEXT = 1,
    ENTRY_STACK,
    ENTRY_KERNEL,
    ENTRY_FUNCTION,
    ENTRY_LAUNCH,
    ENTRY_SITE,
    ENTRY_NODES,
    ENTRY_GRAPH,
    ENTRY_FAILURE,
} EntryKind;

typedef struct {
    uint32_t kind, size;
} EntryHeader;

typedef struct {
    uint64_t module; /* a Ref to its path */
    uint64_t offset;
} Frame;

typedef struct {
    uint64_t attempts, launches;
    Ref name;
    uint32_t unused;
} Kernel;

typedef struct {
    uint32_t offset, size;
} Parameter;

/* Two modules may hold kernels of one name with different parameters. */
typedef struct {
    Ref kernel;
    uint32_t has_parameters, parameter_count, argument_bytes;
    Parameter parameters[];
} Function;

typedef struct {
    uint32_t grid[3], block[3], shared_bytes;
} Shape;

enum { LAUNCH_CAPTURED = 1, LAUNCH_OF_GRAPH = 2, LAUNCH_MARKED = 4, LAUNCH_HAS_ARGUMENTS = 8 };
enum { RESULT_PENDING = -1 };

typedef struct {
    uint32_t size, flags;
    Moment moment;
    uint64_t number, number_of_kernel;
    Ref subject; /* a Function, or with LAUNCH_OF_GRAPH a Graph */
    Ref stack;
    uint32_t stream; /* its place in Process.streams, from 1 */
    int32_t result;
    Shape shape;
    uint32_t unused;
    uint8_t arguments[];
} Launch;

enum { VARIES_GRID = 1, VARIES_BLOCK = 2, VARIES_SHARED = 4, FIRST_ARGUMENT_BIT = 3 };

/* All launches of one function from one stack. Arguments beyond the last bit share it. */
typedef struct {
    uint64_t count, varies;
    Ref first;
    uint32_t unused;
} Site;

typedef struct {
    uint64_t launches;
    Ref nodes; /* Launches, end to end */
    uint32_t is_opaque;
} Graph;

/* Slices of rows of bytes. A plain range is one slice of one row. */
typedef struct {
    uint64_t address, width, rows, pitch, slices, slice_pitch;
} Region;

/* All calls of one entry point from one stack that gave one error, with the first one's values. */
typedef struct {
    uint64_t count;
    Moment moment;
    Ref call, stack, launch;
    int32_t result;
    Region target, source;
} Failure;

typedef enum { WRITE_COPY = 1, WRITE_MEMSET } WriteKind;

typedef struct {
    Region region;
    Moment first, last; /* they differ where later calls extended the range */
    Ref stack;
    uint32_t kind;
} Write;

typedef enum {
    BUFFER_PLAIN = 1,
    BUFFER_PITCHED,
    BUFFER_MANAGED,
    BUFFER_PINNED,
    BUFFER_REGISTERED,
    BUFFER_STREAM_ORDERED,
    BUFFER_VIRTUAL,
} BufferKind;

enum { MAX_WRITES = 6 };

/* A slot of the file of live buffers, empty if `kind` is 0; or, cut to `size`, a freed buffer. */
typedef struct {
    uint32_t size, kind;
    uint64_t address, bytes, pitch;
    Moment allocated, freed, first_unlisted_write;
    Ref allocation_stack, free_stack;
    uint32_t lower, higher; /* the slots below it in the search tree */
    Write writes[MAX_WRITES];
} Buffer;

typedef struct {
    Moment first, last;
} Span;

enum { CHUNK_BYTES = 256 * 1024 };

/* A ring file is a row of chunks, in no order. Each record in them starts with its size. */
typedef struct {
    Span span, forgotten; /* of the records that it holds, and of those that it held before */
    uint64_t serial;
    uint32_t used, is_pinned;
    uint8_t records[CHUNK_BYTES - 48];
} Chunk;
