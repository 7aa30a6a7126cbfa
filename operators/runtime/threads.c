/* The threads of a CPU driver. PoCL's run each kernel to its end before they look at another queue,
 * so short work would wait behind long. It can be given two crews of threads instead, each as large
 * as the machine, between which the operating system shares the cores. */
#include "operators/base/parallel.h"
#include "operators/runtime/internal.h"

#include <stdio.h>
#include <string.h>

#define THREAD_COUNT "POCL_MAX_PTHREAD_COUNT"
/* A group's private variables are on its thread's stack, which is a mere 2 MiB under
 * `ulimit -s unlimited`, as clusters set it. */
#define STACK_BYTES ((size_t)32 << 20)

static size_t crew_size; /* 0 with a single crew */

void rd_runtime_expect_long_work(void) {
    const char *given = getenv(THREAD_COUNT);
    const long count = given ? strtol(given, NULL, 10) : 0;
    crew_size = count > 0 ? (size_t)count : rd_host_cores();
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

cl_uint rd_drivers_start(cl_platform_id *platforms, cl_uint capacity) {
    const bool count_was_given = getenv(THREAD_COUNT);
    const size_t usual_stack = set_default_stack(STACK_BYTES);
    cl_uint count = 0;
    if (crew_size)
        set_thread_count(RD_CREW_COUNT * crew_size);
    if (clGetPlatformIDs(capacity, platforms, &count) != CL_SUCCESS)
        count = 0;
    count = RD_MIN(count, capacity);
    for (cl_uint i = 0; i < count; i++) /* the first such question starts the threads */
        clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, 0, NULL, &(cl_uint){0});
    if (crew_size && count_was_given)
        set_thread_count(crew_size);
    else if (crew_size)
        unsetenv(THREAD_COUNT);
    set_default_stack(usual_stack);
    return count;
}

void rd_crews_form(rd_device *device) {
    const cl_device_partition_property halves[] = {CL_DEVICE_PARTITION_EQUALLY,
                                                   (cl_device_partition_property)crew_size, 0};
    rd_device_info *info = &device->info;
    if (crew_size && !info->is_gpu && info->compute_units == RD_CREW_COUNT * crew_size &&
        strcmp(info->platform, "Portable Computing Language") == 0 &&
        clCreateSubDevices(device->native.device, halves, RD_CREW_COUNT, device->crews, NULL) ==
            CL_SUCCESS)
        info->compute_units = crew_size;
}

void rd_crews_dismiss(rd_device *device) {
    for (size_t i = 0; i < RD_CREW_COUNT && device->crews[i]; i++)
        clReleaseDevice(device->crews[i]);
}
