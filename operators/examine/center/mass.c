/* A sample's centre of mass circles the axis, so its projection follows c + x cos t + y sin t. This
 * needs no opposite views, but it needs all of the sample, and air on both sides, in every view. */
#include "operators/examine/center/rays.h"

#include <math.h>

enum { MOST_VIEWS = 256, FEWEST_VIEWS = 6 };

static const double LEAST_MASS = 1e-3;       /* as a part of the air's */
static const double MOST_MASS_SPREAD = 0.03; /* between views, as a part of the mass */
static const double MOST_AIR_SLOPE = 0.02;   /* across the detector, as a part of the mean height */
static const double LEAST_ERROR = 0.1;       /* bins: what the fit cannot see */

typedef struct {
    double mass, position;
    double air, air_step; /* its level, and its change from the left edge to the right */
} moments;

static moments measure(const rd_rays *rays, double trial, double angle, float *line) {
    const size_t bins = rays->space.dim[2], edge = RD_MAX(bins / 64, (size_t)1);
    double left = 0, right = 0, mass = 0, moment = 0;
    rd_rays_parallel(rays, trial, angle, line);
    for (size_t i = 0; i < edge; i++) {
        left += line[i] / (double)edge;
        right += line[bins - 1 - i] / (double)edge;
    }
    for (size_t bin = 0; bin < bins; bin++) {
        const double from = rd_rays_offset(rays, trial, (double)bin - 0.5);
        const double to = rd_rays_offset(rays, trial, (double)bin + 0.5);
        const double matter = (line[bin] - (left + right) / 2) * (to - from);
        mass += matter;
        moment += matter * (trial + (from + to) / 2);
    }
    return (moments){mass, moment / mass, (left + right) / 2, right - left};
}

/* Takes from `target` its part along `basis`. */
static void remove_part(double *target, const double *basis, size_t count) {
    double product = 0, norm = 0;
    for (size_t i = 0; i < count; i++) {
        product += target[i] * basis[i];
        norm += basis[i] * basis[i];
    }
    for (size_t i = 0; i < count; i++)
        target[i] -= product / norm * basis[i];
}

/* Least squares by Gram-Schmidt; it overwrites its arguments. */
static rd_axis_estimate fit_constant(double *position, double *cosine, double *sine, size_t count) {
    double one[MOST_VIEWS], product = 0, norm = 0, misfit = 0;
    for (size_t i = 0; i < count; i++)
        one[i] = 1;
    remove_part(sine, cosine, count);
    double *const targets[] = {one, position};
    for (size_t k = 0; k < RD_COUNT(targets); k++) {
        remove_part(targets[k], cosine, count);
        remove_part(targets[k], sine, count);
    }
    for (size_t i = 0; i < count; i++) {
        product += one[i] * position[i];
        norm += one[i] * one[i];
    }
    remove_part(position, one, count);
    for (size_t i = 0; i < count; i++)
        misfit += position[i] * position[i] / (double)(count - 3);
    /* A misfit that is not noise, as from wrong angles, does not average out over the views. */
    return (rd_axis_estimate){product / norm, sqrt(misfit * (1 + (double)count / 16) / norm), 0};
}

rd_status rd_axis_from_mass(const rd_rays *rays, double trial, rd_axis_estimate *out,
                            rd_error *err) {
    const size_t count = RD_MIN(rays->count, (size_t)MOST_VIEWS);
    const double bins = (double)rays->space.dim[2];
    double position[MOST_VIEWS], cosine[MOST_VIEWS], sine[MOST_VIEWS];
    double mass = 0, mass_squared = 0, air = 0, air_step = 0;
    double first, span;
    float *line;
    rd_rays_complete_arc(rays, trial, &first, &span);
    *out = (rd_axis_estimate){.error = INFINITY};
    if (count < FEWEST_VIEWS || span <= 0)
        return RD_OK;
    RD_CHECK(RD_ALLOC(line, rays->space.dim[2], err));
    for (size_t i = 0; i < count; i++) {
        const double along = rays->angle[i * rays->count / count] - rays->angle[0];
        const double angle = first + along * span / rays->span;
        const moments m = measure(rays, trial, angle, line);
        position[i] = m.position;
        cosine[i] = cos(angle);
        sine[i] = sin(angle);
        mass += m.mass / (double)count;
        mass_squared += m.mass * m.mass / (double)count;
        air = fmax(air, fabs(m.air));
        air_step += m.air_step / (double)count;
    }
    free(line);
    const double spread = sqrt(fmax(mass_squared - mass * mass, 0)) / mass;
    const rd_axis_estimate fit = fit_constant(position, cosine, sine, count);
    if (mass > LEAST_MASS * air * bins && spread < MOST_MASS_SPREAD &&
        fabs(air_step) < MOST_AIR_SLOPE * mass / bins && fit.center > 0 && fit.center < bins - 1) {
        const double air_shift = air_step * bins * bins / (12 * mass);
        *out = (rd_axis_estimate){fit.center, hypot(hypot(fit.error, air_shift), LEAST_ERROR),
                                  0.8 * (1 - spread / MOST_MASS_SPREAD / 2)};
    }
    return RD_OK;
}
