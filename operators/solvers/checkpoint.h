/* A solver's whole state as one array of 32-bit words: a header, the image, and then all that the
 * solver has had from its run. */
#pragma once

#include "operators/solvers/run.h"

rd_status rd_checkpoint_make(rd_run *run, rd_array **out, rd_error *err);
/* For a solver that has begun. It refuses the state of another solver or problem. */
rd_status rd_checkpoint_restore(rd_run *run, const rd_array *checkpoint, rd_error *err);

/* The same in a file, with the driver's own arrays and its `record`, which starts with a bool: that
 * the solve has ended. The image is then the only array. */
typedef struct {
    const rd_resumption *place;
    void *record;
    size_t record_bytes;
    bool is_booked;
} rd_state_file;

/* A file that cannot be written is no error, since the work can go on without it. */
void rd_state_file_save(rd_state_file *file, rd_run *run);
/* Leaves the run as it is unless the file holds a state of this problem. */
rd_status rd_state_file_restore(const rd_state_file *file, rd_run *run, rd_error *err);
