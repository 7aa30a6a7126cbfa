#include "operators/geometry/draft.h"

static const char *const types[] = {
#define RD_GEOMETRY_TYPE(name) #name,
#include "operators/geometry/geometries.def"
#undef RD_GEOMETRY_TYPE
    NULL};
static const char *const units[] = {"deg", "rad", NULL};
static const char *const beams[] = {"parallel", "divergent", NULL};

#define T rd_geometry_options
#define LENGTH RD_RANGE(1e-12, 1e12), .unit = "length"
#define OFFSET RD_RANGE(-1e12, 1e12)

static const rd_param params[] = {
    {RD_CHOICE(T, type, types), .fallback = "parallel", .common = true,
     .help = "The shape of the beam; vectors places every view freely"},
    {RD_NUMBERS(T, angles), OFFSET, .common = true,
     .automatic = "the file's own, else one per sinogram row; for forward, enough for the image",
     .help = "A count of evenly spaced views, or a list of angles"},
    {RD_CHOICE(T, angle_unit, units), .automatic = "deg",
     .help = "The unit of angles, angle_range and angle_start"},
    {RD_DOUBLE(T, angle_range), OFFSET, .unit = "angle", .common = true, .keyword = "auto",
     .automatic = "180 degrees for parallel beam, else 360, unless the data shows another arc",
     .help =
         "The arc that a count of views covers, its end left out; negative turns the other way"},
    {RD_DOUBLE(T, angle_start), OFFSET, .unit = "angle", .automatic = "0",
     .help = "The first of a count of views"},
    {RD_FLAG(T, reverse), .keyword = "auto",
     .automatic = "auto for a raw scan whose angles nobody gave",
     .help = "Negates the angles; auto finds the sense of rotation from fan or cone data"},
    {RD_INT(T, bins), RD_RANGE(1, INT_MAX),
     .automatic = "the data's; for forward, the whole object",
     .help = "Samples along a detector row"},
    {RD_INT(T, rows), RD_RANGE(1, INT_MAX),
     .automatic = "the data's; for forward, the whole object", .help = "Detector rows"},
    {RD_DOUBLE(T, center), RD_RANGE(-1e9, 1e9), .keyword = "auto|middle", .unit = "bin",
     .common = true,
     .automatic =
         "auto for a raw scan; else the middle, (bins - 1) / 2, unless the data shows another",
     .help = "Where the rotation axis meets the detector; auto finds it from the data"},
    {RD_DOUBLE(T, center_row), RD_RANGE(-1e9, 1e9), .unit = "row",
     .automatic = "the middle, (rows - 1) / 2", .help = "The row that the central ray meets"},
    {RD_DOUBLE(T, detector_spacing), LENGTH, .common = true,
     .automatic = "pixel_size times the magnification",
     .help = "The distance from one bin to the next, on the detector"},
    {RD_DOUBLE(T, row_spacing), LENGTH, .automatic = "detector_spacing",
     .help = "The distance from one detector row to the next"},
    {RD_DOUBLE(T, pixel_size), LENGTH, .common = true,
     .automatic = "detector_spacing over the magnification, else 1",
     .help = "The side of an image pixel; values come out per unit of this length"},
    {RD_DOUBLE(T, slice_thickness), LENGTH,
     .automatic = "pixel_size; in parallel and fan beam, the rows' spacing",
     .help = "A voxel's size along z"},
    {RD_CHOICE(T, length_unit, rd_length_units), .automatic = "the file's own, else none",
     .help = "The unit of all lengths, which is written into results"},
    {RD_NUMBERS(T, size), RD_RANGE(1, INT_MAX), .unit = "pixel",
     .automatic = "bins x bins, or an offset detector's whole field",
     .help = "The image's size: N, or H,W, or D,H,W"},
    {RD_DOUBLE(T, source_origin), LENGTH, .common = true, .automatic = "required for fan and cone",
     .help = "The distance from the source to the rotation axis"},
    {RD_DOUBLE(T, source_detector), LENGTH, .common = true,
     .automatic = "required for fan and cone",
     .help = "The distance from the source to the detector"},
    {RD_NUMBERS(T, volume_center), OFFSET, .unit = "length", .automatic = "on the axis",
     .help = "The middle of the image as x,y or x,y,z; with size, a region of interest"},
    {RD_DOUBLE(T, axis_offset), OFFSET, .unit = "length",
     .automatic = "0, unless a raw scan shows another",
     .help = "Fan and cone beam: how far the stage stands beside the central ray; center is then "
             "where that ray meets the detector"},
    {RD_DOUBLE(T, pitch), OFFSET, .unit = "length", .automatic = "0",
     .help = "Helical cone beam: how far the source moves along z in one turn"},
    {RD_NUMBERS(T, detector_tilt), RD_RANGE(-180, 180), .unit = "deg", .keyword = "auto",
     .automatic = "auto for a raw scan, else 0,0,0",
     .help = "The detector's turn about the central ray (the roll, which auto finds) and, in cone "
             "beam, about z and about its rows"},
    {RD_NUMBERS(T, vectors), OFFSET, .unit = "length", .automatic = "required for type=vectors",
     .help = "Per view: source or ray, detector middle, bin step and, in 3-D, row step (6 or 12 "
             "numbers)"},
    {RD_CHOICE(T, beam, beams), .automatic = "parallel if the first vectors have length 1",
     .help = "For type=vectors: whether each view starts with a ray direction or a source"},
    {0}};

const rd_param_group rd_geometry_params = {"geometry", params, sizeof(T)};
