/* The parameters of preparation, and what follows from them for a given scan. */
#include "operators/base/ranking.h"
#include "operators/steps/steps.h"

#include <math.h>

static const char *const stripe_methods[] = {"none", "sort", "large", "dead", "all", NULL};

static const rd_param params[] = {
    {RD_FLAG(rd_prepare_options, log), .automatic = "true with flat fields or open_beam",
     .help = "The data is transmitted intensity: take its negative logarithm", .common = true},
    {RD_DOUBLE(rd_prepare_options, open_beam), RD_RANGE(1e-30, 1e30),
     .automatic = "with log=true: 1 for transmissions, and each row's brightest bins for counts",
     .help = "What the detector reads with no sample, for a scan that has no flat fields"},
    {RD_TEXT(rd_prepare_options, crop_bins), .automatic = "all",
     .help = "A:B keeps detector bins A to B-1. Centres still count from the uncropped detector"},
    {RD_TEXT(rd_prepare_options, crop_rows), .automatic = "all",
     .help = "A:B keeps detector rows A to B-1"},
    {RD_INT(rd_prepare_options, binning), .fallback = "1", RD_RANGE(1, 1024),
     .help = "Averages N x N detector samples, after cropping. The default pixel grows with it"},
    {RD_DOUBLE(rd_prepare_options, zingers), .fallback = "0", RD_RANGE(0, 1e6),
     .help = "Replaces samples that outshine their neighbours by this fraction of the open beam; "
             "0.1 suits most scans, and 0 replaces none"},
    {RD_CHOICE(rd_prepare_options, stripes, stripe_methods), .fallback = "none", .common = true,
     .help = "Ring removal: sort takes out narrow stripes, large strong wide ones, dead those of "
             "unresponsive or flickering pixels, and all does the three"},
    {RD_INT(rd_prepare_options, stripe_size),
     .automatic = "7, or 11 from 768 bins, or 21 from 1536", RD_RANGE(3, 301), .unit = "bins",
     .help = "The median's width for narrow stripes, made odd: over twice the widest of them"},
    {RD_INT(rd_prepare_options, large_stripe_size), .automatic = "31, or 61 from 768 bins",
     RD_RANGE(3, 301), .unit = "bins", .help = "The median's width for large and dead stripes"},
    {RD_DOUBLE(rd_prepare_options, stripe_snr), .fallback = "3", RD_RANGE(1, 1e6),
     .help = "How far a large or dead stripe must stand out from the noise; lower finds more"},
    {RD_DOUBLE(rd_prepare_options, paganin), .fallback = "0", RD_RANGE(0, 1e9),
     .help = "Paganin phase retrieval with this ratio delta/beta of the material; 0 does none"},
    {RD_DOUBLE(rd_prepare_options, paganin_energy), RD_RANGE(1e-6, 1e9), .unit = "keV",
     .automatic = "required with paganin", .help = "The photon energy"},
    {RD_DOUBLE(rd_prepare_options, paganin_distance), RD_RANGE(1e-9, 1e9), .unit = "mm",
     .automatic = "required with paganin", .help = "From the sample to the detector"},
    {RD_DOUBLE(rd_prepare_options, paganin_pixel), RD_RANGE(1e-9, 1e9), .unit = "micrometres",
     .automatic = "required with paganin",
     .help = "The pitch of the detector's bins before binning, whatever unit the geometry is in"},
    {RD_NUMBERS(rd_prepare_options, beam_hardening), RD_RANGE(-1e30, 1e30), .automatic = "none",
     .help = "a,b,c,... turns each line integral p into a p + b p^2 + c p^3 + ..."},
    {0}};

const rd_param_group rd_prepare_params = {"Preparation", params, sizeof(rd_prepare_options)};

/* Leaves *index as it is when no digit comes next. */
static rd_status read_crop(const char *name, const char *text, size_t size, size_t *first,
                           size_t *count, rd_error *err) {
    size_t end = size;
    *first = 0;
    if (text) {
        const char *colon = rd_string_index(text, first);
        if (*colon != ':' || *rd_string_index(colon + 1, &end))
            return rd_fail(err, RD_EINVALID, name,
                           "%s must be A:B, the first index to keep and the first to leave out, "
                           "such as 0:%zu",
                           name, size);
        if (*first >= end || end > size)
            return rd_fail(err, RD_EINVALID, name,
                           "%s=%s is empty or leaves the detector; choose a range within 0:%zu",
                           name, text, size);
    }
    *count = end - *first;
    return RD_OK;
}

static rd_status make_window(const rd_prepare_options *options, size_t rows, size_t bins,
                             rd_detector_window *w, rd_error *err) {
    RD_CHECK(read_crop("crop_rows", options->crop_rows, rows, &w->first_row, &w->rows, err));
    RD_CHECK(read_crop("crop_bins", options->crop_bins, bins, &w->first_bin, &w->bins, err));
    w->binning = (size_t)options->binning;
    if (w->binning > w->bins)
        return rd_fail(err, RD_EINVALID, "binning",
                       "binning=%zu is more than the %zu bins of the detector; lower it",
                       w->binning, w->bins);
    w->row_binning = w->rows >= w->binning ? w->binning : 1;
    w->bins -= w->bins % w->binning;
    w->rows -= w->rows % w->row_binning;
    return RD_OK;
}

rd_status rd_prepare_window(const rd_settings *settings, size_t rows, size_t bins,
                            rd_detector_window *window, rd_error *err) {
    rd_prepare_options options;
    RD_CHECK(rd_params_read(&rd_prepare_params, settings, &options, err));
    const rd_status st = make_window(&options, rows, bins, window, err);
    rd_params_free(&rd_prepare_params, &options);
    return st;
}

/* Flat correction without the logarithm leaves transmissions, which some steps cannot take. */
static rd_status refuse_transmissions(const rd_prepare_options *options, rd_error *err) {
    const char *name = options->zingers > 0            ? "zingers"
                       : options->paganin > 0          ? "paganin"
                       : options->beam_hardening.count ? "beam_hardening"
                                                       : NULL;
    if (!name)
        return RD_OK;
    return rd_fail(err, RD_EINVALID, name,
                   "%s works on line integrals, but log=false keeps transmissions; leave one of "
                   "the two out",
                   name);
}

/* A median that is wide against the sample's own features harms them. */
static void choose_stripe_sizes(rd_prepare_options *options, size_t bins) {
    if (options->stripe_size == RD_UNSET)
        options->stripe_size = bins < 768 ? 7 : bins < 1536 ? 11 : 21;
    if (options->large_stripe_size == RD_UNSET)
        options->large_stripe_size = bins < 768 ? 31 : 61;
    options->stripe_size |= 1;
    options->large_stripe_size |= 1;
}

rd_status rd_preparation_new(const rd_settings *settings, const rd_geometry *raw, bool has_flats,
                             rd_preparation **out, rd_error *err) {
    rd_status st = RD_OK;
    rd_preparation *p;
    RD_CHECK(RD_ALLOC(p, 1, err));
    if ((st = rd_params_read(&rd_prepare_params, settings, &p->options, err)) != RD_OK) {
        free(p);
        return st;
    }
    const bool has_beam = has_flats || !isnan(p->options.open_beam);
    p->views = raw->views;
    p->raw_rows = raw->rows;
    p->raw_bins = raw->bins;
    p->takes_log = p->options.log == RD_UNSET ? has_beam : p->options.log;
    /* A dead row spoils many slices of a cone-beam scan, but only its own of a stack. */
    p->repair_margin = p->takes_log && !raw->planar;
    if (has_beam && !p->takes_log)
        RD_TRY(refuse_transmissions(&p->options, err));
    RD_TRY(make_window(&p->options, raw->rows, raw->bins, &p->window, err));
    if (p->options.paganin > 0)
        RD_TRY(rd_paganin_plan(raw, p, err));
    choose_stripe_sizes(&p->options, p->window.bins / p->window.binning);
    RD_TRY(rd_sort_order(raw->angles, raw->views, &p->view_order, err));
    *out = p;
    p = NULL;
done:
    rd_preparation_free(p);
    return st;
}

void rd_preparation_free(rd_preparation *preparation) {
    if (!preparation)
        return;
    rd_params_free(&rd_prepare_params, &preparation->options);
    free(preparation->view_order);
    free(preparation);
}

bool rd_preparation_takes_log(const rd_preparation *preparation) {
    return preparation->takes_log;
}
