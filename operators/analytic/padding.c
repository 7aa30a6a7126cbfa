#include "operators/analytic/padding.h"

#include "operators/analytic/device.h"
#include "operators/base/param.h"

#include <math.h>

/* An edge is cut off when it holds this share of the row's peak, and would go on for these bins. */
#define CUT_OFF_LEVEL 0.05
#define CUT_OFF_BINS 1.5
/* A row of air may seem cut off, which does no harm. Its edge is within this many steps of 0; or,
 * in a raw scan with an uneven beam, under this line integral. */
#define NOISE_STEPS 3
#define UNEVEN_BEAM 0.1

/* Means over some of the views, as kernels/filter/rows.cl writes them. */
typedef struct {
    float edge[2], inside[2], peak, step;
} profile;

static rd_status read_profiles(const rd_array *data, size_t inset, profile *profiles,
                               rd_error *err) {
    rd_status st = RD_OK;
    const size_t *dim = data->space.dim;
    rd_buffer *sums = NULL;
    RD_TRY(rd_buffer_new(data->queue, dim[1] * sizeof *profiles, "row edges", &sums, err));
    RD_TRY(rd_launch(data->queue,
                     &(rd_call){"kernels/filter/rows.cl", data->space.dtype,
                                .kernel = "profile_rows", RD_PER_LINE(data->queue, dim[1]),
                                RD_ARGS(RD_BUF(data->buffer), RD_BUF(sums), RD_U64(dim[0]),
                                        RD_U64(dim[1]), RD_U64(dim[2]), RD_U64(inset))},
                     err));
    RD_TRY(rd_buffer_read_scalars(data->queue, sums, dim[1] * sizeof *profiles, profiles, err));
done:
    rd_buffer_release(sums);
    return st;
}

/* The square of a cylinder's projection falls almost linearly near its rim, so the slope of that
 * square says where the sample ends. */
static double distance_to_rim(double edge, double inside, double inset, double limit) {
    const double fall = (inside * inside - edge * edge) / inset;
    return fall * limit > edge * edge ? edge * edge / fall : limit;
}

static double pad_width(const profile *row, int side, int pad, double inset, double bins) {
    const double edge = row->edge[side];
    const double width = distance_to_rim(edge, row->inside[side], inset, bins / 2);
    const bool cut_off = fabs(edge) > CUT_OFF_LEVEL * row->peak && width > CUT_OFF_BINS;
    return pad == 1 || (pad == RD_UNSET && cut_off) ? width : 0;
}

rd_status rd_padding_widths(const rd_array *data, int pad, bool was_raw, const bool tapered[2],
                            rd_report *report, rd_buffer **widths, rd_error *err) {
    rd_status st = RD_OK;
    const size_t rows = data->space.dim[1];
    const size_t bins = data->space.dim[2];
    const size_t inset = RD_MAX(bins / 32, (size_t)1);
    profile *profiles = NULL;
    double *values = NULL;
    RD_TRY(RD_ALLOC(profiles, rows, err));
    RD_TRY(RD_ALLOC(values, 2 * rows, err));
    bool padded = false;
    if (pad != 0 && inset < bins) {
        RD_TRY(read_profiles(data, inset, profiles, err));
        for (size_t i = 0; i < 2 * rows; i++) {
            const int side = (int)(i % 2);
            const profile *row = &profiles[i / 2];
            if (!tapered[side])
                values[i] = pad_width(row, side, pad, (double)inset, (double)bins);
            padded = padded ||
                     (values[i] > 0 && fabsf(row->edge[side]) >
                                           fmax(NOISE_STEPS * row->step, was_raw * UNEVEN_BEAM));
        }
    }
    if (padded && pad == RD_UNSET)
        rd_report_warn(report, "the projections do not fall to zero at the detector's edge, as "
                               "when the sample is wider than the detector, so the rows were "
                               "padded and the values are approximate; pad=false turns this off");
    st = rd_table_of_reals(data->queue, data->space.dtype, values, 2 * rows, "pad widths", widths,
                           err);
done:
    free(profiles);
    free(values);
    return st;
}
