#include "operators/analytic/filter.h"

#include "operators/analytic/analytic.h"

#include <math.h>

enum { RAMP, SHEPP_LOGAN, COSINE, HAMMING, HANN, PARZEN };
static const char *const names[] = {"ramp", "shepp-logan", "cosine", "hamming",
                                    "hann", "parzen",      NULL};

static const rd_param params[] = {
    {RD_CHOICE(rd_filter_options, filter, names), .fallback = "ramp", .common = true,
     .help = "The window on the ramp filter, from the sharpest to the least noisy"},
    {RD_DOUBLE(rd_filter_options, cutoff), RD_RANGE(0.01, 1), .fallback = "1",
     .help = "Where the filter ends, as a share of the detector's Nyquist frequency; lower is "
             "smoother"},
    {RD_NUMBERS(rd_filter_options, filter_gains), .takes_array = true, RD_RANGE(-1e30, 1e30),
     .automatic = "all 1",
     .help = "Your own window on the filter: its gains at even steps from 0 to the Nyquist "
             "frequency, as a list or a file"},
    {RD_FLAG(rd_filter_options, pad), .automatic = "on for rows that do not fall to zero",
     .help = "Extend the rows before filtering, for a sample wider than the detector"},
    {0}};

const rd_param_group rd_filter_params = {"Filter", params, sizeof(rd_filter_options)};

double rd_sinc(double x) {
    return x == 0 ? 1 : sin(M_PI * x) / (M_PI * x);
}

/* x is 1 at the cutoff. */
static double window(int filter, double x) {
    switch (filter) {
    case SHEPP_LOGAN:
        return rd_sinc(x / 2);
    case COSINE:
        return cos(M_PI * x / 2);
    case HAMMING:
        return 0.54 + 0.46 * cos(M_PI * x);
    case HANN:
        return 0.5 + 0.5 * cos(M_PI * x);
    case PARZEN:
        return x <= 0.5 ? 1 - 6 * x * x * (1 - x) : 2 * (1 - x) * (1 - x) * (1 - x);
    default:
        return 1;
    }
}

/* The ramp is the transform of its spatial samples, 1/4 at 0 and -1 / (pi n)^2 at odd n, out to
 * half the length (Kak and Slaney, section 3.3.3). Unlike |f|, it leaves the image's mean right. */
enum { SUMMED = 64 };

static void sum_lowest_frequencies(size_t length, double ramp[SUMMED]) {
    double step[SUMMED];
    double previous[SUMMED];
    double current[SUMMED]; /* cos(2 pi k n / length) */
    for (size_t k = 0; k < SUMMED; k++) {
        previous[k] = current[k] = cos(2 * M_PI * (double)k / (double)length);
        step[k] = 2 * cos(4 * M_PI * (double)k / (double)length);
        ramp[k] = 0.25;
    }
    for (size_t n = 1; n < length / 2; n += 2) {
        const double sample = -2 / (M_PI * M_PI * (double)n * (double)n);
        for (size_t k = 0; k < SUMMED; k++) {
            const double next = step[k] * current[k] - previous[k];
            ramp[k] += sample * current[k];
            previous[k] = current[k];
            current[k] = next;
        }
    }
}

/* Higher up, the sum is |f| less the samples past the end, of which one term gives 9 digits. */
static double ramp_from_tail(size_t k, size_t length) {
    const double angle = 2 * M_PI * (double)k / (double)length;
    const double half = (double)length / 2;
    const double tail = cos(angle) / (half * half * half * sin(angle) * sin(angle));
    return (double)k / (double)length + (k % 2 ? -2 : 2) / (M_PI * M_PI) * tail;
}

/* x is 1 at the Nyquist frequency. */
static double own_gain(const rd_numbers *gains, double x) {
    const double at = x * (double)(gains->count - 1);
    const size_t left = (size_t)at;
    return gains->values[left] +
           (at - (double)left) *
               (gains->values[RD_MIN(left + 1, gains->count - 1)] - gains->values[left]);
}

/* A pixel that is wider than a bin holds the mean over its width, so that finer detail does not
 * alias. */
static double pixel_gain(double bins_per_pixel, double x) {
    return bins_per_pixel < 1.001   ? 1
           : x * bins_per_pixel < 2 ? rd_sinc(x * bins_per_pixel / 2) / rd_sinc(x / 2)
                                    : 0;
}

void rd_filter_response(const rd_filter_options *options, size_t length, double *response) {
    double lowest[SUMMED];
    sum_lowest_frequencies(length, lowest);
    const size_t nyquist = length / 2;
    for (size_t k = 0; k <= nyquist / 2; k++) {
        response[k] = k < SUMMED ? lowest[k] : ramp_from_tail(k, length);
        response[nyquist - k] = 0.5 - response[k];
    }
    for (size_t k = 0; k <= nyquist; k++) {
        const double x = (double)k / (double)nyquist / options->cutoff;
        response[k] *= x > 1 ? 0 : window(options->filter, x) / (double)length;
        response[k] *= pixel_gain(options->bins_per_pixel, (double)k / (double)nyquist);
        response[k] *= options->filter_gains.count
                           ? own_gain(&options->filter_gains, (double)k / (double)nyquist)
                           : 1;
    }
}
