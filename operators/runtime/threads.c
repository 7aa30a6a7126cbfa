/* The threads of a CPU driver. PoCL's run each kernel to its end before they look at another queue,
 * so short work would wait behind long. It can be given twice as many threads as there are cores
 * instead, as two sub-devices, between which the operating system shares the cores. */
#include "operators/base/parallel.h"
#include "operators/runtime/internal.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>

#define THREAD_COUNT "POCL_MAX_PTHREAD_COUNT"
/* A group's private variables are on its thread's stack, which is a mere 2 MiB under
 * `ulimit -s unlimited`, as clusters set it. */
#define STACK_BYTES ((size_t)32 << 20)

static size_t half_size; /* threads; 0 if the device stays whole */

void rd_runtime_expect_long_work(void) {
    const char *given = getenv(THREAD_COUNT);
    const long count = given ? strtol(given, NULL, 10) : 0;
    half_size = count > 0 ? (size_t)count : rd_host_cores();
}

static void set_thread_count(size_t count) {
    char text[32];
    snprintf(text, sizeof text, "%zu", count);
    setenv(THREAD_COUNT, text, 1);
}

/* Gives the size that held before. */
static size_t set_default_stack(size_t bytes) {
    pthread_attr_t attributes;
    size_t before = bytes;
    if (pthread_getattr_default_np(&attributes) != 0)
        return before;
    pthread_attr_getstacksize(&attributes, &before);
    pthread_attr_setstacksize(&attributes, bytes);
    pthread_setattr_default_np(&attributes);
    pthread_attr_destroy(&attributes);
    return before;
}

/* LLVM, inside the drivers, takes these over as it starts, even where they were ignored. */
static const int host_signals[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGPIPE, SIGTERM,
                                   SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ};

cl_uint rd_drivers_start(cl_platform_id *platforms, cl_uint capacity) {
    const bool count_was_given = getenv(THREAD_COUNT);
    const size_t usual_stack = set_default_stack(STACK_BYTES);
    struct sigaction handlers[RD_COUNT(host_signals)];
    cl_uint count = 0;
    for (size_t i = 0; i < RD_COUNT(host_signals); i++)
        sigaction(host_signals[i], NULL, &handlers[i]);
    if (half_size)
        set_thread_count(RD_QUEUE_KINDS * half_size);
    if (clGetPlatformIDs(capacity, platforms, &count) != CL_SUCCESS)
        count = 0;
    count = RD_MIN(count, capacity);
    for (cl_uint i = 0; i < count; i++) /* the first such question starts the threads */
        clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, 0, NULL, &(cl_uint){0});
    if (half_size && count_was_given)
        set_thread_count(half_size);
    else if (half_size)
        unsetenv(THREAD_COUNT);
    for (size_t i = 0; i < RD_COUNT(host_signals); i++)
        sigaction(host_signals[i], &handlers[i], NULL);
    set_default_stack(usual_stack);
    return count;
}

void rd_device_split(rd_device *device) {
    const cl_device_partition_property equally[] = {CL_DEVICE_PARTITION_EQUALLY,
                                                    (cl_device_partition_property)half_size, 0};
    rd_device_info *info = &device->info;
    if (half_size && !info->is_gpu && info->compute_units == RD_QUEUE_KINDS * half_size &&
        strcmp(info->platform, "Portable Computing Language") == 0 &&
        clCreateSubDevices(device->native.device, equally, RD_QUEUE_KINDS, device->halves, NULL) ==
            CL_SUCCESS)
        info->compute_units = half_size;
}

void rd_device_release_halves(rd_device *device) {
    for (size_t i = 0; i < RD_QUEUE_KINDS && device->halves[i]; i++)
        clReleaseDevice(device->halves[i]);
}
