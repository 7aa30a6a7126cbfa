/* A portable computation (see rd_estimate), made in parts by several processes. Each makes the
 * computation from the same request, and narrows it to some of the slices. */
#pragma once

#include "operators/base/hash.h"
#include "operators/operations/computation.h"
#include "operators/operations/part_report.h"

/* What the parts, and whoever joins them, must agree on. */
typedef struct {
    rd_space space; /* of the whole result */
    size_t slices;  /* along which it can be split; 1 when it cannot */
    rd_write_options answer;
    cJSON *found;  /* the settings that examining the scan gave */
    cJSON *report; /* so far */
} rd_whole;

typedef struct {
    size_t first, count; /* among the whole's slices */
    bool exported;       /* as the answer's integers, in place of floats */
    rd_label label;      /* is written into the part's file */
} rd_part_of;

/* Equal for computations with the same settings, whose files have the same names, sizes and times.
 */
rd_digest rd_computation_fingerprint(rd_computation *computation);
/* The settings of the user and of the data's file. */
const rd_settings *rd_computation_stated(const rd_computation *computation);
const rd_request *rd_computation_request(const rd_computation *computation);
/* Examines the scan. `output` is the user's path for the result, or NULL. Free the whole after a
 * failure too. */
rd_status rd_computation_settle(rd_computation *computation, const char *output, rd_whole *whole,
                                rd_error *err);
void rd_whole_free(rd_whole *whole);
/* After this, rd_computation_run writes that part, as HDF5. */
rd_status rd_computation_narrow(rd_computation *computation, const rd_whole *whole,
                                const rd_part_of *part, rd_error *err);
/* In place of rd_computation_run, for one with `output`: puts the joined parts there. They are
 * described by result->metadata. */
rd_status rd_computation_keep_joined(rd_computation *computation, const rd_whole *whole,
                                     rd_frames *joined, const rd_run_options *options,
                                     rd_result *result, rd_error *err);
