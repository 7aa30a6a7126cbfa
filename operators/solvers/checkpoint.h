/* A solver's whole state as one array of 32-bit words: a header, the image, and then all that the
 * solver has had from its run. */
#pragma once

#include "operators/solvers/run.h"

rd_status rd_checkpoint_make(rd_run *run, rd_array **out, rd_error *err);
/* For a solver that has begun. It refuses the state of another solver or problem. */
rd_status rd_checkpoint_restore(rd_run *run, const rd_array *checkpoint, rd_error *err);
