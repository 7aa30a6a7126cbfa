/* The operator around a user's two kernels. */
#pragma once

#include "operators/projectors/projector.h"
#include "operators/runtime/launch.h"

enum { RD_MOST_GEOMETRY_ARGS = 3 };

/* What a kernel gets after its two arrays: tables, and then perhaps a struct. */
typedef struct {
    rd_buffer *tables[RD_MOST_GEOMETRY_ARGS];
    rd_text value;
} rd_geometry_args;

/* Its arrays are by rd_direction. */
typedef struct {
    rd_program *program;
    rd_label names[2];
    const int
        *orders[2]; /* of the output's axes as the kernel sees them; its own inverse; or NULL */
    size_t local[3];
    bool is_gratopys; /* the output comes first, and the grid follows its stored order */
    rd_status (*describe)(const rd_geometry *geometry, rd_queue *queue, rd_dtype dtype,
                          rd_geometry_args *args, rd_error *err);
} rd_kernel_pair;

/* It retains the program, and checks that the kernels take these arguments. */
rd_status rd_custom_operator_new(const rd_kernel_pair *kernels, rd_queue *queue,
                                 const rd_geometry *geometry, rd_dtype dtype, rd_op **out,
                                 rd_error *err);
