/* The registry of reconstruction methods. */
#pragma once

#include "operators/base/monitor.h"
#include "operators/base/reusable.h"
#include "operators/projectors/projector.h"
#include "operators/solvers/resumption.h"

/* The arrays, shaped as the volume, that an iterative method takes; and their parameters' names. */
enum { RD_IMAGE_START, RD_IMAGE_MASK, RD_IMAGE_MIN, RD_IMAGE_MAX, RD_IMAGE_ROLE_COUNT };
extern const char *const rd_image_roles[RD_IMAGE_ROLE_COUNT];

/* One slab's worth of work. With a planar geometry, a slice's result never depends on which other
 * slices are in the slab, unless the method's demands say `whole_volume`. */
typedef struct {
    const rd_geometry *geometry;
    const rd_model *model;
    const rd_settings *settings;
    const rd_array *data;    /* line integrals, [views][rows][bins] */
    const rd_array *weights; /* per ray, shaped as the data, 0 to leave a ray out; or NULL */
    const rd_monitor *monitor;
    rd_report *report;
    rd_reusable *projector; /* lasts to the next slab with this geometry; or NULL */
    const rd_array *images[RD_IMAGE_ROLE_COUNT]; /* each may be NULL */
    const rd_array *resume;                      /* these three are as in rd_problem */
    rd_array **checkpoint;
    const rd_resumption *resumption;
} rd_reconstruction;

typedef struct {
    bool whole_volume;      /* cannot be computed slab by slab */
    double least_tile_room; /* with which it works on tiled arrays of float32; 0 if it cannot */
    /* Device memory at the peak, beyond the data and the result, in multiples of each. */
    double data_copies, volume_copies;
    double table_bytes; /* what does not grow with the slab */
    double passes;      /* the cost, in backprojections */
    int iterations;
} rd_demands;

typedef struct rd_method rd_method;
struct rd_method {
    const char *name, *summary;
    bool iterative;                  /* takes weights and a starting image */
    const rd_param_group *groups[4]; /* NULL-terminated */
    const void *algorithm;           /* for the callbacks' own use */
    /* Refuses what the method cannot do, before any work is queued. */
    rd_status (*plan)(const rd_method *method, const rd_geometry *geometry,
                      const rd_settings *settings, rd_demands *demands, rd_error *err);
    rd_status (*run)(const rd_method *method, const rd_reconstruction *job, rd_array *volume,
                     rd_error *err);
};

/* The default first; NULL-terminated. */
extern const rd_method *const rd_methods[];
extern const char *const rd_method_names[];
const rd_method *rd_method_find(const char *name); /* or NULL */
/* The model's projector, which the caller releases. `kept` may be NULL, or holds it for next time.
 */
rd_status rd_kept_projector(rd_reusable *kept, const rd_model *model, rd_queue *queue,
                            const rd_geometry *geometry, rd_dtype dtype, rd_op **out,
                            rd_error *err);
