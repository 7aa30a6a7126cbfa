/* A request's projections: their geometry, and their rows as line integrals. */
#pragma once

#include "operators/examine/center/center.h"
#include "operators/steps/prepare.h"
#include "server/task/layout.h"
#include "server/task/state.h"

typedef struct {
    rd_frames *frames; /* NULL when there are none */
    rd_layout layout;
} rd_scan_part;

typedef struct {
    rd_layout_options options;
    rd_scan_part data, flats, darks;
    size_t flats_before;
    rd_detector_window window;
    rd_geometry *raw;      /* of the detector as recorded, in whose bins centres are stated */
    rd_geometry *geometry; /* after cropping and binning */
    rd_preparation *preparation;
    enum { RD_CENTER_GIVEN, RD_CENTER_IF_FOUND, RD_CENTER_MUST_BE_FOUND } centering;
} rd_scan_input;

rd_status rd_scan_input_open(rd_task *task, rd_scan_input *scan, rd_error *err);
void rd_scan_input_close(rd_scan_input *scan);

/* Prepares the rows that `wanted` names. `report` may be NULL. */
rd_status rd_scan_input_rows(const rd_scan_input *scan, const rd_preparation *preparation,
                             size_t item, rd_raw_slab wanted, rd_dtype dtype, rd_queue *queue,
                             rd_report *report, rd_array **out, rd_error *err);
/* The device memory that those rows take to prepare: in all, and in the largest buffer. */
void rd_scan_input_cost(const rd_scan_input *scan, size_t first_row, size_t rows, rd_dtype dtype,
                        double *total, double *largest);

enum { RD_CENTER_ROWS = 8 }; /* that the search looks at */

/* The centre is in raw bins. */
rd_status rd_scan_find_center(const rd_task *task, const rd_scan_input *scan, rd_center *found,
                              rd_error *err);
/* Finds the centre if the request calls for that, and moves both geometries to it. */
rd_status rd_scan_settle_center(const rd_task *task, rd_scan_input *scan, rd_error *err);
/* The same with a centre that was found before. */
rd_status rd_scan_use_center(rd_scan_input *scan, double raw_center, rd_error *err);
/* A centre in raw bins, as one in the bins of scan->geometry. */
double rd_scan_prepared_center(const rd_scan_input *scan, double raw_center);
