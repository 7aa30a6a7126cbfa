#include "operators/steps/window.h"

#include "operators/base/text.h"
#include "operators/steps/step.h"

typedef struct {
    const char *crop_bins, *crop_rows;
} options;

static const rd_param params[] = {
    {RD_TEXT(options, crop_bins), .automatic = "all",
     .help = "A:B keeps detector bins A to B-1. Centres still count from the uncropped detector"},
    {RD_TEXT(options, crop_rows), .automatic = "all", .help = "A:B keeps detector rows A to B-1"},
    {0}};

const rd_param_group rd_window_params = {"preparation: cropping", params, sizeof(options)};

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

rd_status rd_window_read(const rd_settings *settings, size_t rows, size_t bins,
                         rd_detector_window *window, rd_error *err) {
    options crop;
    int binning = 1;
    RD_CHECK(rd_params_read(&rd_window_params, settings, &crop, err));
    RD_CHECK(rd_params_read(&rd_step_binning.params, settings, &binning, err));
    RD_CHECK(read_crop("crop_rows", crop.crop_rows, rows, &window->first_row, &window->rows, err));
    RD_CHECK(read_crop("crop_bins", crop.crop_bins, bins, &window->first_bin, &window->bins, err));
    window->binning = (size_t)binning;
    if (window->binning > window->bins)
        return rd_fail(err, RD_EINVALID, "binning",
                       "binning=%zu is more than the %zu bins of the detector; lower it",
                       window->binning, window->bins);
    window->row_binning = window->rows >= window->binning ? window->binning : 1;
    window->bins -= window->bins % window->binning;
    window->rows -= window->rows % window->row_binning;
    return RD_OK;
}
