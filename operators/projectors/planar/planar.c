#include "operators/projectors/planar/planar.h"

rd_planar_view rd_planar_view_of(const rd_geometry *geometry, size_t view) {
    double matrix[3][4];
    rd_geometry_projection(geometry, view, matrix);
    return (rd_planar_view){{matrix[0][0], matrix[0][1], matrix[0][3]},
                            {matrix[2][0], matrix[2][1], matrix[2][3]}};
}

const rd_backend *rd_planar_backend(const rd_projection *projection) {
    switch (projection->variant) {
    case RD_VARIANT_CPU:
    case RD_VARIANT_CPU_AVX2:
    case RD_VARIANT_CPU_PORTABLE:
        return &rd_planar_cpu;
    case RD_VARIANT_GPU:
    case RD_VARIANT_MATRIX:
        return &rd_planar_gpu;
    default:
        return &rd_planar_plain;
    }
}
