/* The comparison of a fast variant with the plain one, which it must pass before it is used. */
#pragma once

#include "operators/projectors/backend.h"
#include "operators/runtime/verdict.h"

enum { RD_MAX_TRIAL_SCANS = 2 };

/* The variant to try when this one fails. Each chain ends with RD_VARIANT_PLAIN. */
rd_variant rd_variant_next(rd_variant variant);

/* How far it may be from the plain one, as a share of the largest value. */
double rd_variant_tolerance(rd_variant variant, rd_dtype dtype);

/* The first variant, from the projection's on, that passes on scans like the projection's. The
 * queue's report is warned if that is not the projection's own. */
rd_status rd_variant_trusted(const rd_projection *projection, rd_direction direction,
                             rd_variant *variant, rd_error *err);
/* For `radond doctor`: repeats the trials of the device's variant, for every kind of scan. */
rd_status rd_variant_try_all(rd_queue *queue, rd_dtype dtype, const rd_trial_log *log,
                             rd_error *err);

/* trial_scans.c: small, awkward scans that reach the same kernels as the projection, as words for
 * rd_trial_geometry. Gives their number. */
size_t rd_trial_scans(const rd_projection *projection, rd_label scans[RD_MAX_TRIAL_SCANS]);
/* Scans that between them reach every kernel; false past the end. */
bool rd_trial_scan_at(rd_variant variant, size_t index, rd_label *scan);
rd_status rd_trial_geometry(const char *scan, rd_geometry **out, rd_error *err);
