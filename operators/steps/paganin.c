/* Single-distance phase retrieval (Paganin et al. 2002), with the Laplacian of the pixel grid in
 * place of the continuous one (Paganin et al. 2020). That filter's response dies away
 * exponentially, so a block needs only a finite margin. */
#include "operators/fft/fft.h"
#include "operators/steps/launching.h"

#include <math.h>

static const double WAVELENGTH_MM_AT_1_KEV = 1.23984198e-6;
static const double NEGLIGIBLE = 1e-7; /* of the filter's weight, past the margin */
static const double WIDEST_BLUR = 1e3; /* samples */

typedef struct {
    double paganin, paganin_energy, paganin_distance, paganin_pixel;
    double bin_blur, row_blur; /* the filter's length, in samples, squared */
    size_t length;             /* of a padded row */
} options;

static const rd_param params[] = {
    {RD_DOUBLE(options, paganin), .fallback = "0", RD_RANGE(0, 1e9),
     .help = "Paganin phase retrieval with this ratio delta/beta of the material; 0 does none"},
    {RD_DOUBLE(options, paganin_energy), RD_RANGE(1e-6, 1e9), .unit = "keV", .needs = "paganin",
     .automatic = "the file's own", .help = "The photon energy"},
    {RD_DOUBLE(options, paganin_distance), RD_RANGE(1e-9, 1e9), .unit = "mm", .needs = "paganin",
     .automatic = "the file's own", .help = "From the sample to the detector"},
    {RD_DOUBLE(options, paganin_pixel), RD_RANGE(1e-9, 1e9), .unit = "micrometres",
     .needs = "paganin", .automatic = "the file's own",
     .help = "The pitch of the detector's bins before binning, whatever unit the geometry is in"},
    {0}};

/* The response along one axis falls by exp(-decay) per sample. */
static double decay(double blur_squared) {
    return 2 * asinh(0.5 / sqrt(blur_squared));
}

static size_t reach(double blur_squared) {
    return (size_t)ceil(-log(NEGLIGIBLE) / decay(blur_squared));
}

static rd_status require(double value, const char *name, const char *meaning, rd_error *err) {
    if (isnan(value))
        return rd_fail(err, RD_EINVALID, name, "paganin also needs %s, %s", name, meaning);
    return RD_OK;
}

static rd_status plan(rd_stage *stage, rd_recording *recording, rd_error *err) {
    options *o = stage->state;
    const rd_geometry *raw = recording->geometry;
    if (o->paganin == 0)
        return RD_OK;
    RD_CHECK(require(o->paganin_energy, "paganin_energy", "the beam's energy in keV", err));
    RD_CHECK(
        require(o->paganin_distance, "paganin_distance", "from sample to detector in mm", err));
    RD_CHECK(
        require(o->paganin_pixel, "paganin_pixel", "the detector's pitch in micrometres", err));
    const bool has_orbit = raw->angles;
    const double magnification =
        has_orbit && raw->divergent ? raw->source_detector / raw->source_origin : 1;
    const double aspect = has_orbit && !raw->planar ? raw->row_spacing / raw->detector_spacing : 1;
    const double area = o->paganin * WAVELENGTH_MM_AT_1_KEV / o->paganin_energy *
                        o->paganin_distance * magnification / (4 * M_PI);
    const double pitch = o->paganin_pixel * 1e-3;
    o->bin_blur = area / pow(pitch * (double)recording->window.binning, 2);
    o->row_blur = area / pow(pitch * aspect * (double)recording->window.row_binning, 2);
    const double widest = sqrt(fmax(o->bin_blur, o->row_blur));
    if (!(widest <= WIDEST_BLUR))
        return rd_fail(err, RD_EINVALID, "paganin",
                       "these values blur over %.3g detector samples; check that paganin_energy is "
                       "in keV, paganin_distance in mm and paganin_pixel in micrometres",
                       widest);
    o->length = rd_fft_length(stage->in[RD_BINS] + 2 * reach(o->bin_blur));
    stage->reach[RD_ROWS] = reach(o->row_blur);
    stage->reach[RD_BINS] = RD_REACH_ALL;
    stage->copies = 2 + (double)o->length / (double)stage->in[RD_BINS];
    return RD_OK;
}

static rd_status smooth_rows(const options *o, const rd_step_block *block, rd_array *spectra,
                             rd_error *err) {
    const size_t pairs = spectra->space.dim[0], rows = spectra->space.dim[1];
    const size_t length = spectra->space.dim[2], width = 2 * length;
    rd_status st = RD_OK;
    double *values = NULL;
    rd_buffer *rates = NULL, *gains = NULL;
    RD_TRY(RD_ALLOC(values, 2 * width, err));
    for (size_t k = 0; k < length; k++) {
        const double along = 1 + o->bin_blur * pow(2 * sin(M_PI * (double)k / (double)length), 2);
        values[2 * k] = values[2 * k + 1] = -expm1(-decay(o->row_blur / along));
        values[width + 2 * k] = values[width + 2 * k + 1] = 1 / (along * (double)length);
    }
    RD_TRY(rd_table_of_reals(block->in->queue, block->dtype, values, width, "phase filter", &rates,
                             err));
    RD_TRY(rd_table_of_reals(block->in->queue, block->dtype, values + width, width, "phase filter",
                             &gains, err));
    const rd_call call = {.source = "kernels/steps/paganin.cl",
                          .dtype = block->dtype,
                          .kernel = "smooth_rows",
                          .global = {rd_ceil_div(width, rd_item_width(block->in->queue)), pairs},
                          .local = {rd_group_size(block->in->queue), 1, 1},
                          RD_ARGS(rd_array_arg(spectra), RD_U64(pairs), RD_U64(rows), RD_U64(width),
                                  RD_BUF(rates), RD_BUF(gains))};
    RD_TRY(rd_launch(block->in->queue, &call, err));
done:
    free(values);
    rd_buffer_release(rates);
    rd_buffer_release(gains);
    return st;
}

static rd_status run(const rd_stage *stage, const rd_step_block *block, rd_array **out,
                     rd_error *err) {
    const options *o = stage->state;
    const rd_array *in = block->in;
    const size_t views = in->space.dim[0], rows = in->space.dim[1], bins = in->space.dim[2];
    const size_t length = o->length, pairs = rd_ceil_div(views, 2);
    const size_t margin = block->wanted.first[RD_ROWS] - block->given.first[RD_ROWS];
    const rd_space padded = {block->dtype, 4, {pairs, rows, length, 2}};
    const rd_space wanted = rd_space3(block->dtype, views, block->wanted.count[RD_ROWS], bins);
    const rd_extent given_size = rd_extent_of(&in->space), wanted_size = rd_extent_of(&wanted);
    rd_status st = RD_OK;
    rd_array *spectra = NULL;
    RD_TRY(rd_array_new(block->in->queue, &padded, "spectra", &spectra, err));
    RD_TRY(rd_array_new(block->in->queue, &wanted, "line integrals", out, err));
    const rd_call spread = {
        .source = "kernels/steps/paganin.cl",
        .dtype = block->dtype,
        .kernel = "spread_views",
        RD_ARGS(rd_array_arg(in), RD_BITS(given_size), RD_U64(length), rd_array_arg(spectra))};
    const rd_call gather = {.source = spread.source,
                            .dtype = block->dtype,
                            .kernel = "gather_views",
                            RD_ARGS(rd_array_arg(spectra), RD_U64(rows), RD_U64(length),
                                    RD_U64(margin), RD_BITS(wanted_size), rd_array_arg(*out))};
    RD_TRY(rd_launch_lines(block->in->queue, spread, &padded, err));
    RD_TRY(rd_fft_rows(spectra, RD_FFT_FORWARD, err));
    RD_TRY(smooth_rows(o, block, spectra, err));
    RD_TRY(rd_fft_rows(spectra, RD_FFT_INVERSE, err));
    RD_TRY(rd_launch_lines(block->in->queue, gather, &wanted, err));
done:
    rd_array_free(spectra);
    return st;
}

const rd_step rd_step_paganin = {
    .name = "paganin",
    .params = {"preparation: phase retrieval", params, sizeof(options)},
    .needs_line_integrals = true,
    .plan = plan,
    .run = run};
