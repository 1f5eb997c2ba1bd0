/* Runs the scenario that its first argument names. Tests find lines by the comments on them. */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fake.h"

static Kernel scale = {"_Z5scalePfi", 1}, shift = {"shift", 0};
static char host[64];
static char **arguments;

static inline __attribute__((always_inline)) Pointer allocate(size_t bytes) {
    Pointer address = 0;
    cuMemAlloc_v2(&address, bytes); /* in the helper */
    return address;
}

static __attribute__((noinline)) void launch(Kernel *kernel, Pointer data, int index) {
    cuLaunchKernel(kernel, 4, 2, 1, 32, 1, 1, 128, NULL, (void *[]){&data, &index}, NULL);
}

static void nothing(void) {}

static void one_fault(void) {
    Pointer data = allocate(4000); /* allocates data */
    cuMemsetD32_v2(data, 0, 250);  /* clears a quarter */
    volatile int fault = FAULT;    /* or the compiler would give that launch a call of its own */
    for (int i = 0; i < 1000; i++) {
        launch(&shift, data, i);
        launch(&scale, data, i | fault * (i == 990)); /* launches scale */
    }
    cuMemcpyHtoD_v2(data, host, 4000);
    cuMemFree_v2(data); /* frees data */
    cuCtxSynchronize();
}

static void routes(void) {
    struct {
        Pointer data;
        int index;
    } packed = {0x1234, FAULT};
    void *parameters[] = {&packed.data, &packed.index};
    size_t size = 12;
    Launcher *found = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuLaunchKernel");
    found(&scale, 1, 1, 1, 1, 1, 1, 0, NULL, parameters, NULL);
    cuGetProcAddress_v2("cuLaunchKernel", (void **)&found, 12000, 2, NULL);
    found(&scale, 2, 1, 1, 1, 1, 1, 0, NULL, parameters, NULL);
    cuLaunchCooperativeKernel(&scale, 3, 1, 1, 1, 1, 1, 0, NULL, parameters, NULL);
    cuLaunchKernelEx(&(Configuration){{4, 1, 1}, {1, 1, 1}, 0, NULL}, &scale, parameters, NULL);
    cuLaunchKernel(&scale, 5, 1, 1, 1, 1, 1, 0, NULL, NULL,
                   (void *[]){(void *)1, &packed, (void *)2, &size, NULL});
}

static void kinds(void) {
    Pointer plain = allocate(100), pitched, managed, pinned, ordered;
    size_t pitch;
    cuMemAllocPitch_v2(&pitched, &pitch, 100, 10);
    cuMemAllocManaged(&managed, 300);
    cuMemHostAlloc(&pinned, 400);
    cuMemAllocAsync_ptsz(&ordered, 500);
    cuMemHostRegister_v2((Pointer)host, 64);
    cuMemMap(0x9000000000, 4096);
    cuMemMap(0x9000001000, 4096);
    End2D flat = {.x = 4, .y = 2, .type = 2, .device = pitched, .pitch = pitch};
    cuMemcpy2D_v2(&(Copy2D){.target = flat, .width = 96, .rows = 3});
    End3D deep = {.z = 1, .type = 2, .device = pitched, .pitch = pitch, .rows = 2};
    cuMemcpy3D_v2(&(Copy3D){.target = deep, .width = 100, .rows = 2, .slices = 4});
    cuMemFree_v2(plain), cuMemFree_v2(pitched), cuMemFree_v2(managed);
    cuMemFreeHost(pinned), cuMemFreeAsync_ptsz(ordered), cuMemHostUnregister((Pointer)host);
    cuMemUnmap(0x9000000000, 8192);
}

static void writes(void) {
    Pointer data = allocate(4096);
    for (int row = 0; row < atoi(arguments[2]); row++) {
        cuMemcpyHtoD_v2(data + row * atoi(arguments[3]), host, 16);
        if (row == 1) launch(&shift, data, FAULT);
    }
    launch(&scale, data, FAULT);
}

static void reuse(void) {
    Pointer data = allocate(100);
    cuMemFree_v2(data);
    launch(&scale, data, FAULT);
    launch(&scale, allocate(200), FAULT);
}

static void refused(void) {
    Pointer data = allocate(100);
    int index = 7;
    cuLaunchKernel(&scale, 1, 1, 1, 2048, 1, 1, 0, NULL, (void *[]){&data, &index}, NULL);
    cuMemcpyHtoD_v2(data, host, 1ul << 31);
    cuMemcpyHtoD_v2(data, host, 1ul << 32);
    allocate(1ul << 40);
}

static void graph(void) {
    void *captured, *executable;
    cuStreamBeginCapture_v2(NULL);
    launch(&shift, 0x10, 1);
    launch(&scale, 0x20, FAULT); /* captures scale */
    cuStreamEndCapture(NULL, &captured);
    cuGraphInstantiateWithFlags(&executable, captured);
    if (arguments[3]) cuGraphExecKernelNodeSetParams_v2(executable);
    for (int i = 0; i < atoi(arguments[2]); i++) cuGraphLaunch(executable, NULL);
}

static void million(void) {
    Pointer kept = allocate(4000);
    for (int step = 0; step < 100000; step++) {
        Pointer data = allocate(step % 1000 + 1);
        for (int i = step * 10; i < step * 10 + 10; i++)
            launch(i == 500000 ? &shift : &scale, data, i == 9990 || i == 500000 ? FAULT : i);
        cuMemFree_v2(data);
    }
    launch(&shift, kept, FAULT);
}

static void *worker(void *unused) {
    for (int i = 0; i < 2000; i++) {
        Pointer data = allocate(8);
        launch(&scale, data, i);
        cuMemFree_v2(data);
    }
    return NULL;
}

static void threads(void) {
    pthread_t pool[8];
    for (int i = 0; i < 8; i++) pthread_create(&pool[i], NULL, worker, NULL);
    for (int i = 0; i < 8; i++) pthread_join(pool[i], NULL);
}

static void forks(void) {
    launch(&scale, allocate(1), 0);
    if (fork() == 0) {
        launch(&shift, allocate(2), FAULT);
        _exit(0);
    }
    wait(NULL);
    launch(&scale, 0, 0);
}

static void executes(void) {
    launch(&shift, 0, 0);
    execv("/no/such/program", arguments);
    execvp(arguments[2], arguments + 2);
}

static void dies(void) {
    launch(&scale, allocate(100), FAULT);
    raise(atoi(arguments[2]));
}

static void hangs(void) {
    int steps = atoi(arguments[2]);
    for (int i = 0; i <= steps; i++) {
        launch(i ? &scale : &shift, 0, i == steps ? HANG : i); /* launches the last */
        if (arguments[3]) cuCtxSynchronize();
    }
    cuCtxSynchronize();
}

static void hangs_among_streams(void) {
    static char streams[2];
    Pointer data = 0;
    for (int i = 0; i < 2; i++) {
        int index = i ? HANG : 0;
        cuLaunchKernel(i ? &scale : &shift, 1, 1, 1, 1, 1, 1, 0, &streams[i],
                       (void *[]){&data, &index}, NULL);
    }
    cuCtxSynchronize();
}

static void no_room(void) {
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){70000, 70000});
    for (int i = 0; i < 1000; i++) launch(&scale, allocate(8), i);
    puts("finished");
}

int main(int count, char **values) {
#define SCENARIO(name) \
    {                  \
        #name, name    \
    }
    const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {
        SCENARIO(nothing), SCENARIO(one_fault), SCENARIO(routes),  SCENARIO(kinds),
        SCENARIO(writes),  SCENARIO(reuse),     SCENARIO(refused), SCENARIO(graph),
        SCENARIO(million), SCENARIO(threads),   SCENARIO(forks),   SCENARIO(executes),
        SCENARIO(dies),    SCENARIO(hangs),     SCENARIO(no_room), SCENARIO(launch_privately),
        SCENARIO(hangs_among_streams),
    };
    arguments = values;
    cuInit(0);
    for (size_t i = 0; i < sizeof scenarios / sizeof *scenarios; i++) {
        if (strcmp(scenarios[i].name, values[1]) != 0) continue;
        scenarios[i].run();
        return 0;
    }
    return 2;
}
