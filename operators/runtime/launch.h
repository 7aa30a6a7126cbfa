/* The one way to run a kernel, so that caching, profiling and capture are written once. */
#pragma once

#include "operators/base/space.h"
#include "operators/runtime/buffer.h"
#include "operators/runtime/program.h"

#include <stdint.h>

#define RD_MAX_LAUNCH_RANK 6

typedef enum { RD_ARG_VALUE, RD_ARG_BUFFER, RD_ARG_LOCAL } rd_arg_kind;

/* What a kernel does with a buffer. RD_WRITES is for one that it fills without reading. */
typedef enum { RD_UPDATES, RD_READS, RD_WRITES } rd_arg_access;

typedef struct {
    rd_arg_kind kind;
    rd_arg_access access;
    const void *value; /* the bytes, or the rd_buffer, which may be NULL */
    size_t size;
} rd_arg;

/* clang-format off */
#define RD_BUF(buffer) ((rd_arg){RD_ARG_BUFFER, .value = (buffer)})
#define RD_LOCAL(bytes) ((rd_arg){RD_ARG_LOCAL, .size = (bytes)})
#define RD_BITS(object) ((rd_arg){RD_ARG_VALUE, .value = &(object), .size = sizeof(object)}) /* vector or struct */
#define RD_SCALAR(type, x) ((rd_arg){RD_ARG_VALUE, .value = &(type){(type)(x)}, .size = sizeof(type)})
#define RD_I32(x) RD_SCALAR(int32_t, x)
#define RD_U32(x) RD_SCALAR(uint32_t, x)
#define RD_U64(x) RD_SCALAR(uint64_t, x)
#define RD_F32(x) RD_SCALAR(float, x)
#define RD_REAL(dtype, x) ((dtype) == RD_FLOAT64 ? RD_SCALAR(double, x) : RD_F32(x))
#define RD_ARGS(...) \
    .args = (const rd_arg[]){__VA_ARGS__}, \
    .arg_count = sizeof((const rd_arg[]){__VA_ARGS__}) / sizeof(rd_arg)
/* clang-format on */

typedef struct {
    /* An embedded file, such as "kernels/vector/axpy.cl". It may #include others by their path
     * from the root. It is built on first use, with RD_REAL set from `dtype`, and RD_GPU to 0 or
     * 1. */
    const char *source;
    rd_dtype dtype;
    const char *options; /* further build options, or NULL */
    rd_program *program; /* instead of the three above */
    const char *kernel;
    /* Work-items per dimension; the first 0 ends the list. Each is rounded up to whole groups, so
     * a kernel tests its own bounds. get_global_id and its kin work in every dimension, and past
     * the device's grid limits; such a launch builds a program for its sizes. */
    size_t global[RD_MAX_LAUNCH_RANK];
    size_t groups[RD_MAX_LAUNCH_RANK]; /* instead of `global` */
    size_t offset[3];
    /* Left out, the runtime picks a size that suits the device, the kernel and the grid. */
    size_t local[3];
    /* The source sizes its local memory by RD_LOCAL_0 to RD_LOCAL_2. It is rebuilt with a smaller
     * group until the kernel fits the device. */
    bool fit_local;
    /* get_global_size is `global` itself. Work-items beyond it exist only when a given `local` does
     * not divide it, and RD_IS_PADDING tells them. */
    bool exact;
    const rd_arg *args;
    size_t arg_count;
    /* The launch's inner steps, such as voxels times views. Left out, it is the number of floats in
     * the buffers. Only its proportion matters: the runtime measures each kernel's speed. */
    double work;
} rd_call;

/* Queues the call, and waits only while more than half a second of work is queued ahead of it. A
 * long call runs as several launches, each of whole groups. It is never cut along a dimension whose
 * size the source asks for, by get_global_size, get_num_groups or RD_FOR_EACH. */
rd_status rd_launch(rd_queue *queue, const rd_call *call, rd_error *err);
/* Builds what the call needs and checks its sizes, without running it. */
rd_status rd_launch_prepare(rd_queue *queue, const rd_call *call, rd_error *err);

/* A kernel's parameter, as its source declares it. The texts are empty if the driver does not
 * tell. */
typedef struct {
    char name[64], type[64];
    rd_arg_kind kind;
} rd_parameter;

rd_status rd_program_parameter(rd_program *program, const char *name, size_t index,
                               rd_parameter *parameter, rd_error *err);
/* For a user's call of a `program`: drivers crash on a value where a buffer belongs. */
rd_status rd_call_check_arguments(const rd_call *call, rd_error *err);
