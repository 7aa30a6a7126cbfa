/* The circle that a scan turns on: known for the named types, fitted for type=vectors. Nothing here
 * depends on which slices or detector rows a geometry holds. */
#pragma once

#include "operators/geometry/geometry.h"

#define RD_RADIANS(degrees) ((degrees)*M_PI / 180)
#define RD_DEGREES(radians) ((radians)*180 / M_PI)

typedef struct {
    double axis[3];
    double center[3]; /* on the axis, level with the source */
    double aim[3];    /* on the axis, level with the object */
    double plane[2][3];
} rd_orbit;

/* One view as its orbit sees it. The directions have length 1. */
typedef struct {
    double angle;
    double along[3];  /* the way that the source moves as the angle grows */
    double toward[3]; /* from the source to the axis, square to both */
    double ray[3];    /* through the aim */
    double radius;    /* of the source's circle, or of the circle of the rays' directions */
    double row;       /* where that ray meets the detector */
    double roll;      /* between the detector's rows and `along`, seen down that ray */
} rd_station;

rd_orbit rd_orbit_fit(const rd_geometry *geometry);
rd_station rd_orbit_station(const rd_orbit *orbit, const rd_geometry *geometry, size_t view);
/* Refuses a scan that filtering along the rows cannot invert. */
rd_status rd_orbit_check(const rd_orbit *orbit, const rd_geometry *geometry, rd_error *err);
