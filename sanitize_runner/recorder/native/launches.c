/* The entry points that launch. A launch is written down before the driver gets it, so that it is
 * there even if the call never returns. */
#include <alloca.h>
#include <string.h>

#include "recorder.h"

enum { EXTRA_BUFFER = 1, EXTRA_BUFFER_SIZE = 2 };

static Ring ring;

uint32_t launch_size(Ref function) {
    return (uint32_t)sizeof(Launch) + (((Function *)heap_at(function))->argument_bytes + 7) / 8 * 8;
}

/* The other way to pass arguments: one packed buffer, named in a list of keys and values. */
static bool copy_packed(Launch *launch, const Function *function, void **extra) {
    const void *buffer = NULL;
    size_t size = 0;
    for (; extra[0]; extra += 2) {
        if ((Word)extra[0] == EXTRA_BUFFER) buffer = extra[1];
        if ((Word)extra[0] == EXTRA_BUFFER_SIZE && extra[1]) size = *(size_t *)extra[1];
    }
    if (!buffer || size < function->argument_bytes) return false;
    memcpy(launch->arguments, buffer, function->argument_bytes);
    return true;
}

static bool copy_arguments(Launch *launch, const Function *function, const Request *request) {
    if (!function->has_parameters) return false;
    if (!function->parameter_count) return true;
    if (!request->parameters)
        return request->extra && copy_packed(launch, function, request->extra);
    for (uint32_t i = 0; i < function->parameter_count; i++) {
        Parameter parameter = function->parameters[i];
        if (!request->parameters[i]) return false;
        memcpy(launch->arguments + parameter.offset, request->parameters[i], parameter.size);
    }
    return true;
}

void launch_describe(Launch *launch, Ref function, const Request *request) {
    memset(launch, 0, launch_size(function));
    launch->size = launch_size(function);
    launch->subject = function;
    launch->shape = request->shape;
    if (copy_arguments(launch, heap_at(function), request)) launch->flags = LAUNCH_HAS_ARGUMENTS;
}

static Kernel *kernel_of(const Launch *launch) {
    return heap_at(((Function *)heap_at(launch->subject))->kernel);
}

static void number(Launch *launch) {
    launch->number = ++process->launch_count;
    if (!(launch->flags & LAUNCH_OF_GRAPH))
        launch->number_of_kernel = ++kernel_of(launch)->attempts;
}

static void count(const Launch *launch) {
    if (launch->flags & LAUNCH_OF_GRAPH) {
        Graph *graph = heap_at(launch->subject);
        graph->launches++;
        if (graph->is_opaque) process->gaps |= GAP_OPAQUE_GRAPH;
    } else {
        kernel_of(launch)->launches++;
        if (!kernel_of(launch)->name) process->gaps |= GAP_NAMELESS_KERNEL;
    }
}

static void conclude(const Call *call, const Launch *launch, Launch *kept) {
    /* Other threads may have gone round the whole ring meanwhile. */
    if (kept && kept->moment == launch->moment) {
        kept->result = launch->result;
        kept->flags = launch->flags;
    }
    if (launch->result != 0) {
        call_failed(call, (Failure){.stack = launch->stack, .result = launch->result}, launch);
        return;
    }
    site_count(launch);
    if (!(launch->flags & LAUNCH_CAPTURED)) count(launch);
    if (launch->stream) process->streams[launch->stream - 1].launched = launch->moment;
}

static Word submit(Call *call, Launch *launch, Word stream) {
    Word handle = stream_handle(call, stream), context = driver_context();
    bool runs = !driver_is_capturing(handle);
    launch->flags |= runs ? 0 : LAUNCH_CAPTURED;
    launch->stack = stack_here();
    launch->result = RESULT_PENDING;

    if (!store_lock()) return forward(call);
    launch->moment = store_tick();
    if (runs) number(launch);
    if (runs) launch->stream = stream_slot(context, handle);
    bool wants_mark = launch->stream && may_mark() && (site_is_new(launch) || mark_is_due());
    Launch *kept = ring_add(&ring, &files.launches, launch, launch->size,
                            (Span){launch->moment, launch->moment});
    store_unlock();

    Word returned = forward_tagged(call, launch->moment);
    launch->result = result_of(returned);
    if (wants_mark && launch->result == 0 && mark(launch->stream, launch->moment))
        launch->flags |= LAUNCH_MARKED;

    if (!store_lock()) return returned;
    conclude(call, launch, kept);
    store_unlock();
    return returned;
}

static Word launch_kernel(Call *call, Request request, Word stream) {
    Ref function = driver_function(request.function);
    if (!function) return forward(call);
    Launch *launch = alloca(launch_size(function));
    launch_describe(launch, function, &request);
    return submit(call, launch, stream);
}

/* (function, grid x y z, block x y z, shared bytes, stream, parameters, ...) */
static Word launch_listed(Call *call, void **extra) {
    const Word *a = call->argument;
    Shape shape = {.shared_bytes = (uint32_t)a[7]};
    for (int axis = 0; axis < 3; axis++) {
        shape.grid[axis] = (uint32_t)a[1 + axis];
        shape.block[axis] = (uint32_t)a[4 + axis];
    }
    return launch_kernel(call, (Request){a[0], shape, (void **)a[9], extra}, a[8]);
}

Word on_launch(Call *call) { return launch_listed(call, (void **)call->argument[10]); }
Word on_launch_cooperative(Call *call) { return launch_listed(call, NULL); }

/* (configuration, function, parameters, extra) */
Word on_launch_ex(Call *call) {
    const Word *a = call->argument;
    const struct { /* the start of a CUlaunchConfig */
        Shape shape;
        Word stream;
    } *configuration = (void *)a[0];
    if (!configuration) return forward(call);
    Request request = {a[1], configuration->shape, (void **)a[2], (void **)a[3]};
    return launch_kernel(call, request, configuration->stream);
}

/* (executable graph, stream) */
Word on_graph_launch(Call *call) {
    Launch launch = {
        .size = sizeof launch, .flags = LAUNCH_OF_GRAPH, .subject = graph_of(call->argument[0])};
    return launch.subject ? submit(call, &launch, call->argument[1]) : forward(call);
}
