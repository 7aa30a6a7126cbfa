#include "operators/methods/margin.h"

#include <math.h>

typedef struct {
    rd_numbers margin;
} options;

static const rd_param params[] = {
    {RD_NUMBERS(options, margin), RD_RANGE(0, 100000), .keyword = "auto", .unit = "pixels",
     .automatic = "auto: as far as the object reaches beyond the image",
     .help = "N, or N,SLICES in cone beam: how much more to solve for around the wanted region. It "
             "ends where the detector's view does, until N reaches past that on all sides"},
    {0}};

const rd_param_group rd_margin_params = {"Surroundings", params, sizeof(options)};

static double field_radius(const rd_geometry *g) {
    if (!g->angles)
        return (double)g->bins / 2 / rd_geometry_bins_per_pixel(g);
    const double reach =
        (rd_geometry_is_full_turn(g) ? fmax(g->center + 0.5, (double)g->bins - 0.5 - g->center)
                                     : (double)g->bins / 2) *
        g->detector_spacing;
    return (g->divergent ? reach * g->source_origin / g->source_detector : reach) / g->pixel_size;
}

/* From each side of the image to that of the field: left, right, top, bottom. */
static void gaps_to_field(const rd_geometry *g, double gaps[4]) {
    const double radius = field_radius(g), x = g->volume_center[0] / g->pixel_size,
                 y = g->volume_center[1] / g->pixel_size;
    const double half[2] = {(double)g->width / 2, (double)g->height / 2},
                 offsets[4] = {x, -x, -y, y};
    for (int side = 0; side < 4; side++)
        gaps[side] = ceil(radius - half[side / 2] + offsets[side] - 1e-6);
}

double rd_margin_to_field(const rd_geometry *geometry) {
    double gaps[4];
    gaps_to_field(geometry, gaps);
    return fmax(fmax(fmax(gaps[0], gaps[1]), fmax(gaps[2], gaps[3])), 0);
}

rd_status rd_margin_add(const rd_geometry *geometry, const rd_settings *settings, rd_geometry **out,
                        rd_box *wanted, rd_error *err) {
    options o;
    double gaps[4];
    RD_CHECK(rd_params_read(&rd_margin_params, settings, &o, err));
    const double around = o.margin.count ? floor(o.margin.values[0]) : 0,
                 slices = geometry->planar || !o.margin.count
                              ? 0
                              : floor(o.margin.values[o.margin.count - 1]);
    rd_params_free(&rd_margin_params, &o);
    gaps_to_field(geometry, gaps);
    for (int side = 0; side < 4; side++)
        gaps[side] =
            fmax(fmin(around, gaps[side] + fmax(around - rd_margin_to_field(geometry), 0)), 0);
    *wanted = (rd_box){{(size_t)slices, (size_t)gaps[2], (size_t)gaps[0]},
                       {geometry->depth, geometry->height, geometry->width}};
    RD_CHECK(rd_geometry_regrid(geometry, (double[]){-gaps[2], -gaps[0]},
                                (size_t[]){geometry->height + (size_t)(gaps[2] + gaps[3]),
                                           geometry->width + (size_t)(gaps[0] + gaps[1])},
                                1, out, err));
    (*out)->depth += 2 * (size_t)slices;
    return RD_OK;
}
