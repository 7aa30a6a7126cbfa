/* Takes a scan through its preparation steps to the pass that uses the line integrals. Steps that
 * reach across many rows get a pass of their own along the views, and the other way round. */
#pragma once

#include "operators/engine/plan.h"
#include "operators/engine/scan.h"

/* Adds `last`, which goes along the rows, after any passes that it needs before it. `wanted` is all
 * that it reads of the prepared scan. `rows_of` gives the rows that one of its blocks reads. With
 * `is_shared`, its items all read the same data. */
typedef rd_status rd_rows_fn(const rd_spec *spec, size_t first, size_t count, rd_box *rows,
                             rd_error *err);
rd_status rd_feed_schedule(rd_plan *plan, rd_pass last, const rd_box *wanted, rd_rows_fn *rows_of,
                           bool is_shared, rd_error *err);

/* What it takes to bring that box through the pass's steps. */
rd_cost rd_feed_cost(const rd_spec *spec, const rd_pass *pass, const rd_box *box);
/* Gives the box, to be read only. `counted` is the part whose repairs no other block counts. */
rd_status rd_feed_load(const rd_block *block, size_t item, const rd_box *box, const rd_box *counted,
                       rd_array **out, rd_error *err);
/* The `load` of an rd_field_source whose context is a scan. */
rd_status rd_scan_load_field(const void *context, rd_field_kind kind, const rd_box *box,
                             rd_queue *queue, rd_array **out, rd_error *err);
