/* What the shared front of the projectors asks of the code for one family of geometries. */
#pragma once

#include "operators/geometry/geometry.h"
#include "operators/linop/op.h"

typedef enum {
    RD_WEIGHTS_JOSEPH,
    RD_WEIGHTS_PIXEL,
    RD_WEIGHTS_FBP /* those of rd_backproject: only ever applied as RD_ADJOINT */
} rd_weights;

/* Kernels that give the same values. Each runs on any device. */
typedef enum {
    RD_VARIANT_PLAIN, /* the reference */
    RD_VARIANT_GPU,
    RD_VARIANT_CPU,
    /* The CPU kernels, held back to fewer instructions: see rd_variant_simd_bits. */
    RD_VARIANT_CPU_AVX2,
    RD_VARIANT_CPU_PORTABLE,
    RD_VARIANT_MATRIX, /* the GPU kernels, with 16-bit products where rd_gpu_matrix_suits */
    RD_VARIANT_COUNT
} rd_variant;

/* It, and the geometry, outlive the state that a backend makes from it. */
typedef struct {
    rd_queue *queue;
    const rd_geometry *geometry;
    rd_dtype dtype;
    rd_weights weights;
    rd_variant variant;
} rd_projection;

typedef struct {
    /* On failure, `close` is still called on whatever was put in *state. */
    rd_status (*open)(const rd_projection *projection, void **state, rd_error *err);
    /* As rd_apply_fn. The spaces have been checked, and the two arrays are distinct. */
    rd_status (*apply)(void *state, rd_direction direction, double alpha, const rd_array *in,
                       double beta, rd_array *out, rd_error *err);
    void (*close)(void *state); /* never given NULL */
} rd_backend;

/* The backend for a projection, by its variant and whatever else the family looks at. */
const rd_backend *rd_planar_backend(const rd_projection *projection);
const rd_backend *rd_spatial_backend(const rd_projection *projection);

/* As $RADOND_VARIANT names them: plain, gpu, cpu, cpu-avx2, cpu-portable. */
const char *rd_variant_name(rd_variant variant);
bool rd_variant_parse(const char *name, rd_variant *variant);
/* $RADOND_VARIANT, else the one that suits the device. */
rd_status rd_variant_choose(const rd_queue *queue, rd_variant *variant, rd_error *err);

/* The widest x86 intrinsics that a kernel may use, if the compiler has them; 0 for none. */
static inline int rd_variant_simd_bits(rd_variant variant) {
    return variant == RD_VARIANT_CPU ? 512 : variant == RD_VARIANT_CPU_AVX2 ? 256 : 0;
}

/* An operator with a given variant, for tests and benchmarks. It copies the geometry. With
 * RD_WEIGHTS_FBP its adjoint is rd_backproject, and its forward fails. */
rd_status rd_projector_new(const rd_projection *projection, rd_op **out, rd_error *err);
