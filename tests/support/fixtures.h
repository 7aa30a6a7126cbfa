/* Devices, arrays and geometries for unit tests. All are freed when the test ends. */
#pragma once

#include "operators/array/array.h"
#include "operators/geometry/geometry.h"
#include "operators/linop/op.h"
#include "tests/support/harness.h"

/* The default device, or the one that $RADOND_DEVICE names. */
rd_runtime *test_runtime(void);
rd_queue *test_queue(void);
/* Counts a skipped check when the device lacks it. */
bool test_has_float64(void);

/* From words such as "type=fan angles=90 bins=64 size=32,48 source_origin=64 ...". */
const rd_settings *test_settings(const char *format, ...) RD_PRINTF(1);
const rd_geometry *test_geometry(const char *format, ...) RD_PRINTF(1);

/* Hands over an array or operator that the code under test made. */
rd_array *test_keep_array(rd_array *array);
rd_op *test_keep_op(rd_op *op);

/* A float32 or float64 array of these values; for NULL, of NaN, which shows unwritten samples. */
rd_array *test_array(rd_space space, const double *values);
rd_array *test_random_array(rd_space space); /* between -1 and 1 */
double *test_values(const rd_array *array);
/* op(in) or its transpose, in a new array. */
rd_array *test_apply(rd_op *op, rd_direction direction, const rd_array *in);
/* |<Ax,y> - <x,A'y>| / (|Ax| |y|) for random x and y, summed on the host. */
double test_adjoint_mismatch(rd_op *op);
