/* What the GPU kernels and their host code agree on. Valid as C and as OpenCL C. */
#ifndef RD_PLANAR_GPU_LAYOUT_H
#define RD_PLANAR_GPU_LAYOUT_H

#ifdef __OPENCL_VERSION__
typedef long rd_planar_index;
#else
#include <stdint.h>
typedef int64_t rd_planar_index;
#endif

enum {
    /* The adjoint. */
    RD_PLANAR_SIGHTS = 128,     /* views whose geometry a group works out at once */
    RD_PLANAR_SIGHT_REALS = 16, /* room for one of them */
    RD_PLANAR_COPIERS = 16,     /* work-items that copy one view */

    /* The forward. Columns are fixed-point numbers that wrap around at RD_PLANAR_WRAP. */
    RD_PLANAR_ABREAST = 16, /* work-items that share a view */
    RD_PLANAR_FRACTION_BITS = 23,
    RD_PLANAR_WRAP = 1 << (32 - RD_PLANAR_FRACTION_BITS),
    RD_PLANAR_MATRIX_COLUMNS = 160 /* in a stage of the forward on matrix units */
};

/* Neighbouring rays, and a slanted band of the image that holds all the pixels that they meet. They
 * cross the rows of the image, or those of its transpose: either are called lines. */
typedef struct {
    rd_planar_index first_view; /* in order of direction */
    rd_planar_index first_bin, first_line, lines;
    rd_planar_index edge, slant; /* the band starts at column edge + slant * (line - first_line) */
    int views, bins, width;
    int transposed; /* rays that are better off with the other copy are left to a twin bundle */
    int taps, unused;
} rd_planar_bundle;

#endif
