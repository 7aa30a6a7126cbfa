/* The tables that turn counts into transmission, from flats, darks or an open-beam level. */
#pragma once

#include "operators/steps/launching.h"

enum { RD_COUNTS_AS_STORED, RD_COUNTS_WRAPPED, RD_COUNTS_OFFSET };

typedef struct {
    int log, signed_counts;
    rd_numbers open_beam, valid_range, air_levels, beam_shifts, flat_shifts;
    double count_bias, least_beam, least_transmission;
    double zingers; /* that step's threshold, which serves for the flats too */
} rd_correction;

/* The tables have the block's rows and all bins. They are NULL when the data needs no correction.
 */
typedef struct {
    rd_buffer *decoding; /* as kernels/steps/correct.cl has it */
    rd_array *dark;
    rd_array *beams; /* flat - dark for each group of flats; NaN at dead and hot pixels */
    double *times;   /* of each group, in views */
    size_t groups, first_row, rows;
} rd_fields;

/* The tables stay in block->reusable, for later views of the same rows. */
rd_status rd_fields_get(const rd_stage *stage, const rd_step_block *block, const rd_fields **out,
                        rd_error *err);
/* Completes the call of a kernel of correct.cl that reads samples of the type `stored`. */
rd_call rd_stored_call(rd_dtype dtype, rd_dtype stored, rd_call call);
