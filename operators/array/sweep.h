/* Runs element-wise kernels that are written against kernels/vector/sweep.h. The samples fall into
 * groups, such as the slices of a stack, and a reduction gives totals for each group. The order of
 * its additions does not depend on how many groups there are. */
#pragma once

#include "operators/array/array.h"
#include "operators/runtime/launch.h"

/* Each group has `lines` contiguous lines of `length` samples. */
typedef struct {
    size_t groups, lines, length, group_stride, line_stride;
    size_t reach; /* how far from its own samples the kernel reads an rd_array_in */
} rd_sweep;

#define RD_ONE_GROUP (-1)

/* A group for each index of `axis`, or RD_ONE_GROUP. */
rd_sweep rd_sweep_along(const rd_space *space, int axis);

typedef struct {
    double sum, other_sum, max, other_max;
} rd_totals;

/* Totals for each group, on the device, where later kernels can read them. */
rd_status rd_tally_new(rd_queue *queue, size_t groups, rd_buffer **out, rd_error *err);
rd_status rd_tally_read(rd_queue *queue, rd_buffer *tally, size_t groups, rd_totals *totals,
                        rd_error *err);

typedef struct {
    const char *source, *kernel, *options;
    const rd_array *over; /* gives the queue and the precision */
    rd_sweep sweep;       /* left out: all of `over`, as one group */
    rd_buffer *tally;     /* takes the kernel's totals, or NULL */
    bool accumulate;      /* merges them with those that the tally holds */
    const rd_arg *args;   /* those that follow SWEEP */
    size_t arg_count;
} rd_sweep_call;

/* An array as a kernel's argument; it may be NULL. */
static inline rd_arg rd_array_arg(const rd_array *array) {
    return RD_BUF(array ? array->buffer : NULL);
}

/* The same for one that the kernel only reads, or only fills. These spare a tiled array a copy. */
static inline rd_arg rd_array_in(const rd_array *array) {
    return (rd_arg){RD_ARG_BUFFER, .value = array ? array->buffer : NULL, .access = RD_READS};
}

static inline rd_arg rd_array_out(const rd_array *array) {
    return (rd_arg){RD_ARG_BUFFER, .value = array ? array->buffer : NULL, .access = RD_WRITES};
}

/* If `over` is tiled, so are all the arrays, and the sweep is one group with no gaps. */
rd_status rd_sweep_run(const rd_sweep_call *call, rd_error *err);
/* The size of the work-groups that these kernels run in: a power of two. */
size_t rd_team_size(const rd_queue *queue);
