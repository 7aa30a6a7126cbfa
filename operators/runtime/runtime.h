/* The OpenCL devices of this process. Everything here may be used from any thread. */
#pragma once

#include "operators/base/error.h"

typedef struct rd_runtime rd_runtime;
typedef struct rd_device rd_device;

typedef struct {
    const char *cache_dir; /* NULL: $XDG_CACHE_HOME/radond or ~/.cache/radond */
    const char *devices;   /* "0,1"; NULL: the fastest GPU, else the CPU */
    void *callers_queue;   /* a cl_command_queue, whose device and context are used instead */
    bool for_opengl; /* the context shares with the thread's OpenGL context, if the driver can */
} rd_runtime_options;

typedef struct {
    int index; /* among all devices of all platforms, as --device counts them */
    char name[128], vendor[128], platform[128], driver[128], version[128];
    const char *extensions;
    const char *defect; /* why radond cannot compute on it, or NULL */
    bool is_gpu, has_float64, shares_host_memory, shares_with_opengl;
    bool has_matrix_units; /* NVIDIA's, from Ampere on */
    size_t compute_units, clock_mhz, float_vector_width;
    size_t memory_bytes, max_buffer_bytes, local_memory_bytes, constant_memory_bytes;
    size_t max_group_size, max_group_dims[3];
} rd_device_info;

/* For radond's own programs, first thing in main(). It opens /dev/null on those of the descriptors
 * 0 to 2 that are closed, and lets the runtime set PoCL's variables for good and keep the compilers
 * off stderr. Without it, the runtime leaves the process as it found it. */
void rd_runtime_own_process(void);
/* Before the first rd_runtime_open: lets short work run beside long work on PoCL. */
void rd_runtime_expect_long_work(void);
/* The first call sets environment variables while the drivers start, so make it before starting
 * threads. */
rd_status rd_runtime_open(const rd_runtime_options *options, rd_runtime **out, rd_error *err);
void rd_runtime_close(rd_runtime *runtime);

/* A private folder that lasts as long as the process, and from which code may run; or NULL. */
const char *rd_runtime_scratch_dir(void);

/* The devices in use: at least one. */
size_t rd_runtime_device_count(const rd_runtime *runtime);
rd_device *rd_runtime_device(const rd_runtime *runtime, size_t position);
/* Every device found, in use or not; NULL past the end. */
const rd_device_info *rd_runtime_found(const rd_runtime *runtime, size_t index);
/* What the user should know about the choice of device, or NULL. */
const char *rd_runtime_notice(const rd_runtime *runtime);

const rd_device_info *rd_device_get_info(const rd_device *device);

/* Bytes in buffers that are in use. */
size_t rd_device_memory_in_use(rd_device *device);
/* Released buffers are kept for reuse only while they and those in use stay within `bytes`, shared
 * evenly among the devices. Set it while no work runs. */
void rd_runtime_limit_pools(rd_runtime *runtime, size_t bytes);
/* When a buffer does not fit, `reclaim` is asked, on the allocating thread, to release buffers of
 * about `bytes`; it says whether it released any. Set it while no work runs. NULL removes it. */
typedef bool rd_reclaim_fn(void *context, rd_device *device, size_t bytes);
void rd_runtime_set_reclaimer(rd_runtime *runtime, rd_reclaim_fn *reclaim, void *context);

/* A device keeps spare objects that are slow to make, such as FFT plans. Taking one gives sole use
 * of it (NULL if there is none); putting it back may destroy the least recently used. */
void *rd_device_take(rd_device *device, const char *key);
void rd_device_put(rd_device *device, const char *key, void *object, void (*destroy)(void *));
