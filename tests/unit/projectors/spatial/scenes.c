#include "tests/unit/projectors/spatial/scenes.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static const double PIXEL = 0.25;

static double across(scene_size size) {
    return PIXEL * (double)RD_MAX(size.width, size.height);
}

static const rd_geometry *sized(scene_size size, const char *words) {
    return test_geometry("size=%zu,%zu,%zu rows=%zu bins=%zu pixel_size=%g %s", size.depth,
                         size.height, size.width, size.rows, size.bins, PIXEL, words);
}

/* `distance` and `spacing` are in volume widths and in voxels, at the axis. */
static const rd_geometry *cone(scene_size size, double distance, double spacing, const char *more) {
    const double source = distance * (across(size) + 4 * PIXEL);
    char words[512];
    snprintf(words, sizeof words,
             "type=cone angles=%zu source_origin=%g source_detector=%g detector_spacing=%g %s",
             size.views, source, 1.5 * source, 1.5 * spacing * PIXEL, more);
    return sized(size, words);
}

/* Source or ray, detector middle, bin step and row step, before the turn about z. */
static void first_view(scene kind, scene_size size, double vectors[4][3]) {
    const double far = 3 * (across(size) + PIXEL * (double)size.depth), p = PIXEL;
    const double c = cos(0.6), s = sin(0.6);
    const double rows_downwards[4][3] = {{0, -far, p}, {p, far, 0}, {2 * p, 0, 0}, {0, 0, -2 * p}};
    const double slanted[4][3] = {{0, 0.96, 0.28}, {0, 0, p}, {-p, 0, 0.1 * p}, {0, 0, p}};
    const double laminography[4][3] = {{0, s, c}, {0, 0, 0}, {p, 0, 0}, {0, -c * p, s * p}};
    memcpy(vectors,
           kind == SCENE_ROWS_DOWNWARDS ? rows_downwards
           : kind == SCENE_SLANTED_RAYS ? slanted
                                        : laminography,
           sizeof slanted);
}

static void turn(double vectors[4][3], int first_axis, double angle) {
    const int a = first_axis, b = (first_axis + 1) % 3;
    for (int i = 0; i < 4; i++) {
        const double x = vectors[i][a], y = vectors[i][b];
        vectors[i][a] = x * cos(angle) - y * sin(angle);
        vectors[i][b] = x * sin(angle) + y * cos(angle);
    }
}

static void free_view(bool divergent, scene_size size, double vectors[4][3]) {
    const double p = PIXEL, radius = p * hypot(hypot(size.width, size.height), size.depth) / 2;
    const double source = divergent ? test_uniform(1.15, 2.5) * radius : 1;
    const double square[4][3] = {{0, -source, 0}, {0, across(size), 0}, {p, 0, 0}, {0, 0, p}};
    for (int i = 0; i < 4; i++)
        for (int axis = 0; axis < 3; axis++)
            vectors[i][axis] = square[i][axis] + (i > 0 ? test_uniform(-0.25, 0.25) * p : 0);
    turn(vectors, 1, test_uniform(0, 2 * M_PI));
    turn(vectors, 2, test_uniform(0, 2 * M_PI));
}

static const rd_geometry *by_vectors(scene kind, scene_size size, bool divergent) {
    char *words = test_alloc(size.views + 1, 12 * 32);
    char *end = words + sprintf(words, "type=vectors angles=%zu beam=%s vectors", size.views,
                                divergent ? "divergent" : "parallel");
    for (size_t view = 0; view < size.views; view++) {
        double vectors[4][3];
        if (kind >= SCENE_FREE_PARALLEL)
            free_view(divergent, size, vectors);
        else
            first_view(kind, size, vectors);
        turn(vectors, 0, 2 * M_PI * (double)view / (double)size.views);
        for (int i = 0; i < 12; i++)
            end += sprintf(end, "%c%.17g", view + i ? ',' : '=', vectors[i / 3][i % 3]);
    }
    return sized(size, words);
}

const rd_geometry *scene_geometry(scene kind, scene_size size) {
    char words[128];
    switch (kind) {
    case SCENE_CONE:
        return cone(size, 3, 1, "");
    case SCENE_OFFSETS:
        snprintf(words, sizeof words, "center=%g center_row=%g volume_center=0.3,-0.2,0.4",
                 0.42 * (double)size.bins, 0.45 * (double)size.rows);
        return cone(size, 3, 0.9, words);
    case SCENE_HELICAL:
        snprintf(words, sizeof words, "angle_range=700 pitch=%g", 0.4 * PIXEL * (double)size.depth);
        return cone(size, 3, 1, words);
    case SCENE_FINE_DETECTOR:
        return cone(size, 3, 0.6, "");
    case SCENE_FINEST_DETECTOR:
        return cone(size, 3, 0.1, "");
    case SCENE_COARSE_DETECTOR:
        return cone(size, 12, 2.7, "");
    case SCENE_TILTED:
        return cone(size, 3, 1, "detector_tilt=7,-11,5");
    case SCENE_STEEP_CONE:
        return cone(size, 0.8, 5, "");
    default:
        return by_vectors(kind, size, kind == SCENE_ROWS_DOWNWARDS || kind == SCENE_FREE_DIVERGENT);
    }
}

scene_size scene_random_size(size_t least, size_t most) {
    scene_size size = {.views = test_between(1, 9)};
    size_t *const sides[] = {&size.depth, &size.height, &size.width, &size.rows, &size.bins};
    for (size_t i = 0; i < RD_COUNT(sides); i++)
        *sides[i] = test_between(least, most);
    return size;
}

rd_op *scene_projector(const rd_geometry *geometry, rd_weights weights, rd_dtype dtype,
                       rd_variant variant) {
    rd_op *op = NULL;
    OK(rd_projector_new(&(rd_projection){test_queue(), geometry, dtype, weights, variant}, &op,
                        ERR));
    return test_keep_op(op);
}

rd_variant scene_variant(void) {
    rd_variant variant = RD_VARIANT_PLAIN;
    OK(rd_variant_choose(test_queue(), &variant, ERR));
    return variant;
}

double scene_distance(const rd_array *actual, const rd_array *expected) {
    return test_relative_error(test_values(actual), test_values(expected),
                               rd_space_count(&expected->space));
}
