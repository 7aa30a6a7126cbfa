/* 3-D scans and projectors for the tests. All are freed when the test ends. */
#pragma once

#include "operators/projectors/backend.h"
#include "tests/support/fixtures.h"

typedef enum {
    /* These suit the fast kernels. */
    SCENE_CONE,
    SCENE_OFFSETS, /* an off-centre detector and a region of interest */
    SCENE_HELICAL,
    SCENE_FINE_DETECTOR,
    SCENE_FINEST_DETECTOR, /* too fine for a tile in local memory */
    SCENE_COARSE_DETECTOR,
    SCENE_ROWS_DOWNWARDS,
    SCENE_SLANTED_RAYS, /* parallel, onto a vertical detector */
    /* These do not. */
    SCENE_TILTED,
    SCENE_LAMINOGRAPHY,
    SCENE_STEEP_CONE,
    SCENE_FREE_PARALLEL,
    SCENE_FREE_DIVERGENT, /* with some sources close to the volume */
    SCENE_COUNT,
    SCENE_UPRIGHT_COUNT = SCENE_TILTED
} scene;

typedef struct {
    size_t depth, height, width;
    size_t views, rows, bins;
} scene_size;

const rd_geometry *scene_geometry(scene kind, scene_size size);
scene_size scene_random_size(size_t least, size_t most);
rd_op *scene_projector(const rd_geometry *geometry, rd_weights weights, rd_dtype dtype,
                       rd_variant variant);
/* The variant that the test device gets. */
rd_variant scene_variant(void);
/* The relative L2 distance between two arrays. */
double scene_distance(const rd_array *actual, const rd_array *expected);
