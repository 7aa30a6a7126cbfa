/* A scan on the host, read as the parallel rays that the search for the axis compares. */
#pragma once

#include "operators/examine/center/mirror.h"
#include "operators/geometry/geometry.h"

enum { RD_MOST_CENTER_ROWS = 16 };

typedef struct {
    const rd_geometry *geometry;
    const void *samples;
    rd_space space; /* [views][rows][bins] */

    /* The views in the order of their arc, which starts after the widest gap. A full turn repeats
     * its first view at the end. */
    size_t count;
    size_t *view;
    double *angle;
    double span, step; /* from the first angle to the last; the usual gap */
    bool is_full_turn;

    size_t rows; /* in use */
    size_t row[RD_MOST_CENTER_ROWS];
    double weight[RD_MOST_CENTER_ROWS];
} rd_rays;

/* Where an estimate puts the axis, in bins. */
typedef struct {
    double center, error; /* the error is infinite when there is no estimate */
    double confidence;
} rd_axis_estimate;

/* On failure too, the caller closes the rays. */
rd_status rd_rays_open(const rd_geometry *geometry, const rd_space *space, const void *samples,
                       rd_rays *rays, rd_error *err);
void rd_rays_close(rd_rays *rays);

double rd_rays_half_fan(const rd_rays *rays); /* 0 for parallel rays */
/* The directions in which every bin has a ray. */
void rd_rays_complete_arc(const rd_rays *rays, double trial, double *first, double *span);
/* Each bin's ray in that direction, summed over the rows in use. */
void rd_rays_parallel(const rd_rays *rays, double trial, double angle, float *line);
/* By how much a bin's ray misses the axis, in bins as large as the central one. */
double rd_rays_offset(const rd_rays *rays, double trial, double bin);
/* Pairs of opposite parallel projections. A fan is rebinned around the trial centre. */
rd_status rd_rays_opposite(const rd_rays *rays, double trial, rd_line_pairs *pairs, rd_error *err);
/* The detector bin at this position along those lines. */
double rd_rays_bin(const rd_rays *rays, double trial, double position);

/* Pairs the two ends of a half turn. Each is extrapolated to exactly opposite, from two means of
 * `averaged` views. *reach is the angle that this takes the views to change evenly over. */
rd_status rd_rays_ends(const rd_rays *rays, size_t averaged, rd_line_pairs *pairs, double *reach,
                       rd_error *err);

/* Fits a sinusoid to the centres of mass of views that hold the whole sample. */
rd_status rd_axis_from_mass(const rd_rays *rays, double trial, rd_axis_estimate *out,
                            rd_error *err);
