#include "operators/projectors/spatial/plan.h"

#include "operators/projectors/spatial/survey.h"
#include "operators/projectors/spatial/views.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
    WARP = 32,
    LINE_GAP = 4, /* zeros between lines: enough for three taps, and rounding */
    LINES_PACKED = 16,
    WIDEST_VECTOR = 16,
    DEEPEST_TILE = 32,
    BUNDLED_VIEWS = 16,
    RUN_ROWS = 7,      /* of a window, that a work-item loads together */
    WINDOW_BYTES = 48, /* the most that a window_t takes */
    HELD_VIEWS = 32,   /* in local memory at once */
    /* Shorter lines do not repay the work that is done once for each. */
    SHORTEST_LINE = 8,
    /* Rounding stays within the half sample that a tile's window allows for it. */
    LONGEST_TILED_AXIS = 1 << 15
};

/* An array as lines: [frames][lines][length], where a line runs along z or down the rows. */
typedef struct {
    size_t lines, frames, length;
} line_shape;

static line_shape volume_lines(const rd_geometry *g) {
    return (line_shape){g->width, g->height, g->depth};
}

static line_shape data_lines(const rd_geometry *g) {
    return (line_shape){g->bins, g->views, g->rows};
}

static line_shape output_of(const rd_projection *p, rd_direction direction) {
    return direction == RD_FORWARD ? data_lines(p->geometry) : volume_lines(p->geometry);
}

static RD_PRINTF(2) void add_options(rd_spatial_plan *plan, const char *format, ...) {
    const size_t used = strlen(plan->options);
    va_list args;
    va_start(args, format);
    vsnprintf(plan->options + used, sizeof plan->options - used, format, args);
    va_end(args);
}

static rd_spatial_plan start_plan(const rd_projection *p, const char *source) {
    rd_spatial_plan plan = {.source = source};
    add_options(&plan, "-DWEIGHTS=%d", (int)p->weights);
    return plan;
}

static void add_packing(const rd_projection *p, line_shape shape, size_t gap,
                        rd_spatial_plan *plan) {
    const size_t read_ahead = gap ? gap + 4 * WIDEST_VECTOR : 0;
    plan->packed_bytes =
        (shape.frames * shape.lines * (shape.length + gap) + read_ahead) * rd_dtype_size(p->dtype);
    plan->pack_global[0] = shape.length + 2 * gap;
    plan->pack_global[1] = rd_ceil_div(shape.lines, LINES_PACKED);
    plan->pack_global[2] = shape.frames;
    add_options(plan, " -DGAP=%zu -DPACKED=%d", gap, LINES_PACKED);
}

/* False if the device cannot hold the lines in one buffer. */
static bool add_lines(const rd_projection *p, rd_direction direction, rd_spatial_plan *plan) {
    add_packing(p, output_of(p, direction == RD_FORWARD ? RD_ADJOINT : RD_FORWARD), LINE_GAP, plan);
    add_options(plan, " -DOFFSET=%s",
                plan->packed_bytes / rd_dtype_size(p->dtype) <= UINT32_MAX ? "uint" : "ulong");
    return plan->packed_bytes <= rd_queue_info(p->queue)->max_buffer_bytes;
}

/* Returns the number of lanes. */
static size_t add_vectors(const rd_projection *p, bool long_offsets, rd_spatial_plan *plan) {
    const int bits = rd_variant_simd_bits(p->variant);
    const bool scalar = p->variant == RD_VARIANT_PLAIN || p->variant == RD_VARIANT_GPU;
    const bool widest = bits >= 512 && p->dtype == RD_FLOAT32 &&
                        rd_queue_info(p->queue)->float_vector_width >= WIDEST_VECTOR;
    const size_t lanes = scalar ? 1 : widest ? WIDEST_VECTOR : WIDEST_VECTOR / 2;
    add_options(plan, " -DLANES=%zu -DSIMD_BITS=%d -DOFFSET=%s", lanes, bits,
                long_offsets ? "long" : "int");
    return lanes;
}

static rd_spatial_plan plan_general(const rd_projection *p, rd_direction direction) {
    const rd_geometry *g = p->geometry;
    rd_spatial_plan plan = start_plan(p, "kernels/spatial/general.cl");
    const line_shape out = output_of(p, direction);
    const size_t largest = RD_MAX(g->depth * g->height * g->width, g->rows * g->bins);
    const bool long_offsets = p->variant == RD_VARIANT_PLAIN || largest > INT32_MAX / 2;
    plan.global[0] = rd_ceil_div(out.lines, add_vectors(p, long_offsets, &plan));
    plan.global[1] = out.frames;
    plan.global[2] = out.length;
    add_packing(p,
                direction == RD_FORWARD ? (line_shape){g->width, g->depth, g->height}
                                        : (line_shape){g->rows, g->views, g->bins},
                0, &plan);
    return plan;
}

/* The size of each of the fewest equal parts of at most `most`, in whole steps. */
static size_t even_part(size_t total, size_t most, size_t step) {
    return rd_round_up(rd_ceil_div(total, rd_ceil_div(total, most)), step);
}

/* How many vectors hold the rows that a vector of voxels meets; 0 if it leans too far for blocks.
 */
static int leaning_windows(const rd_projection *p, const rd_survey *survey,
                           rd_direction direction) {
    if (direction == RD_FORWARD || p->weights == RD_WEIGHTS_JOSEPH || !survey->clear ||
        survey->bins_per_z > 0.5)
        return 0;
    return survey->rows_per_z <= 1.8 ? 2 : survey->rows_per_z <= 4 ? 4 : 0;
}

static bool plan_blocks(const rd_projection *p, const rd_survey *survey, rd_direction direction,
                        rd_spatial_plan *plan) {
    const int windows = survey->upright ? 0 : leaning_windows(p, survey, direction);
    if (!survey->upright && windows == 0)
        return false;
    const rd_device_info *device = rd_queue_info(p->queue);
    const line_shape out = output_of(p, direction);
    const size_t length = even_part(out.length, 256, WIDEST_VECTOR);
    const size_t line_bytes = length * rd_dtype_size(p->dtype);
    const size_t budget = RD_MIN(device->local_memory_bytes / 2, 256 << 10);
    /* Neighbouring views share less of their input than neighbouring bins do. */
    size_t lines = direction == RD_FORWARD ? 32 : 16, frames = 16;
    while (lines * frames > 1 &&
           (lines * frames * line_bytes > budget ||
            out.lines * out.frames < 4 * device->compute_units * lines * frames))
        *(2 * frames > lines ? &frames : &lines) /= 2;

    *plan = start_plan(p, "kernels/spatial/blocks.cl");
    add_options(plan, " -DSIMD_BITS=%d -DUPRIGHT=%d -DWINDOWS=%d", rd_variant_simd_bits(p->variant),
                survey->upright, windows);
    const size_t block[3] = {lines, frames, length}, whole[3] = {out.lines, out.frames, out.length};
    for (int i = 0; i < 3; i++) {
        plan->block[i] = (int32_t)block[i];
        plan->global[i] = rd_ceil_div(whole[i], block[i]);
        plan->local[i] = 1;
    }
    plan->local_bytes = lines * frames * line_bytes;
    if (!add_lines(p, direction, plan))
        return false;
    /* Its work-items pack whole lines. */
    memcpy(plan->pack_global, (size_t[]){plan->pack_global[1], plan->pack_global[2], 1},
           sizeof plan->pack_global);
    return true;
}

/* NVIDIA's compiler fits a kernel to this many registers, from above or from below, unless it
 * has a reqd_work_group_size. */
static void add_registers(const rd_projection *p, int registers, rd_spatial_plan *plan) {
    if (p->dtype == RD_FLOAT32 &&
        strstr(rd_queue_info(p->queue)->extensions, "cl_nv_compiler_options"))
        add_options(plan, " -cl-nv-maxrregcount=%d", registers);
}

static bool plan_strips(const rd_projection *p, bool upright, rd_direction direction,
                        rd_spatial_plan *plan) {
    const rd_device_info *device = rd_queue_info(p->queue);
    const line_shape out = output_of(p, direction);
    const size_t strips = rd_ceil_div(out.length, 8 * WARP);
    const size_t sums = !upright || out.length <= 4 * WARP ? 2 : strips % 2 ? 8 : 16;
    const size_t lines = RD_MIN(device->max_group_size / WARP, upright ? 4 : 8);
    const size_t bundle = direction == RD_FORWARD ? BUNDLED_VIEWS : 1;
    if (lines == 0)
        return false;
    *plan = start_plan(p, upright ? "kernels/spatial/strips.cl" : "kernels/spatial/leaning.cl");
    add_options(plan, " -DSTRIP=%d -DSUMS=%zu -DBUNDLE=%zu", WARP, sums, bundle);
    /* Room to have most of a step's loads in flight together; or, where each ray has its own, room
     * for many groups. */
    add_registers(p, !upright ? 40 : sums == 16 ? 168 : 80, plan);
    plan->local[0] = WARP;
    plan->local[1] = lines;
    plan->local[2] = 1;
    plan->global[0] = WARP * bundle * rd_ceil_div(out.lines, lines);
    plan->global[1] = lines * rd_ceil_div(out.frames, bundle);
    plan->global[2] = rd_ceil_div(out.length, WARP * sums);
    return add_lines(p, direction, plan);
}

typedef struct {
    size_t side, depth;
} tile;

/* From the fastest to the least demanding. */
static const tile tiles[] = {{16, DEEPEST_TILE}, {16, 16}, {8, 16}, {8, 8}};

typedef struct {
    double pitch, bytes;
} window;

/* For kernels/spatial/oblique.h. */
static bool is_oblique(const rd_projection *p, const rd_survey *survey) {
    return p->weights == RD_WEIGHTS_JOSEPH && !survey->upright;
}

/* The room for the largest window_of in kernels/spatial/windows.h. */
static window window_for(const rd_projection *p, const rd_survey *survey, tile shape) {
    const bool pairs = p->weights != RD_WEIGHTS_JOSEPH || !survey->upright;
    const double margins = p->weights == RD_WEIGHTS_JOSEPH ? 2 : 0;
    const double added = is_oblique(p, survey) ? 6 : 5;
    const double across = shape.side - 1 + margins, along = shape.depth - 1 + margins;
    const double bins = across * survey->bins_per_xy + along * survey->bins_per_z + added;
    const double rows = floor(across * survey->rows_per_xy + along * survey->rows_per_z + added);
    /* Neighbouring rows start as many banks apart as there are bins in one read. */
    const double banks = pairs ? 16 : 32, skew = pairs ? 6 : 12;
    const double pitch = fmax(ceil((bins - skew) / banks) * banks, WARP) + skew;
    return (window){pitch, pitch * ceil(rows / RUN_ROWS) * RUN_ROWS * rd_dtype_size(p->dtype) *
                               (pairs ? 2 : 1)};
}

static bool tile_fits(const rd_projection *p, const rd_survey *survey, tile shape) {
    const rd_device_info *device = rd_queue_info(p->queue);
    const size_t group = shape.side * shape.side, alignment = 256;
    const size_t view_bytes =
        sizeof(rd_voxel_view) / sizeof(double) * rd_dtype_size(p->dtype) + WINDOW_BYTES;
    return group <= RD_MIN(device->max_group_size, device->max_group_dims[0]) &&
           window_for(p, survey, shape).bytes + HELD_VIEWS * view_bytes + alignment <=
               RD_MIN(device->local_memory_bytes, (size_t)64 << 10);
}

/* The first that fits, is mostly inside the volume and gives every compute unit work; else the last
 * that fits, or NULL. */
static const tile *choose_tile(const rd_projection *p, const rd_survey *survey) {
    const rd_geometry *g = p->geometry;
    const tile *chosen = NULL;
    /* The work for each voxel is then so long that the deepest tile gains nothing. */
    for (const tile *shape = tiles + is_oblique(p, survey); shape < tiles + RD_COUNT(tiles);
         shape++) {
        if (!tile_fits(p, survey, *shape))
            continue;
        chosen = shape;
        const size_t groups = rd_ceil_div(g->width, shape->side) *
                              rd_ceil_div(g->height, shape->side) *
                              rd_ceil_div(g->depth, shape->depth);
        if (2 * g->depth > shape->depth && groups >= rd_queue_info(p->queue)->compute_units)
            break;
    }
    return chosen;
}

static bool plan_tiles(const rd_projection *p, const rd_survey *survey, rd_spatial_plan *plan) {
    const rd_geometry *g = p->geometry;
    const size_t longest =
        RD_MAX(RD_MAX(RD_MAX(g->width, g->height), g->depth), RD_MAX(g->bins, g->rows));
    const tile *shape =
        survey->clear && longest <= LONGEST_TILED_AXIS ? choose_tile(p, survey) : NULL;
    if (!shape)
        return false;

    const window room = window_for(p, survey, *shape);
    *plan = start_plan(p, "kernels/spatial/tiles.cl");
    add_options(plan, " -DSIDE=%zu -DSUMS=%zu -DPITCH=%.0f -DUPRIGHT=%d", shape->side, shape->depth,
                room.pitch, survey->upright);
    add_options(plan, " -DLEVEL=%d -DLOADS=%d -DBATCH=%d", survey->upright || survey->level,
                RUN_ROWS, HELD_VIEWS);
    /* With three or four groups on a unit, the others can sum while one copies its window. */
    add_registers(p, p->weights != RD_WEIGHTS_JOSEPH && survey->upright ? 64 : 80, plan);
    plan->local[0] = shape->side * shape->side;
    plan->local[1] = plan->local[2] = 1;
    plan->global[0] = plan->local[0] * rd_ceil_div(g->width, shape->side);
    plan->global[1] = rd_ceil_div(g->height, shape->side);
    plan->global[2] = rd_ceil_div(g->depth, shape->depth);
    plan->local_bytes = (size_t)room.bytes;
    return true;
}

static bool plan_lines(const rd_projection *p, const rd_survey *survey, rd_direction direction,
                       rd_spatial_plan *plan) {
    if (output_of(p, direction).length < SHORTEST_LINE)
        return false;
    if (p->variant != RD_VARIANT_GPU)
        return plan_blocks(p, survey, direction, plan);
    const bool leans =
        survey->nearly_upright && direction == RD_FORWARD && p->weights == RD_WEIGHTS_JOSEPH;
    return (direction == RD_ADJOINT && plan_tiles(p, survey, plan)) ||
           ((survey->upright || leans) && plan_strips(p, survey->upright, direction, plan));
}

void rd_plan_spatial(const rd_projection *projection, rd_spatial_plan plans[2]) {
    const rd_survey survey = projection->variant == RD_VARIANT_PLAIN
                                 ? (rd_survey){0}
                                 : rd_survey_scan(projection, DEEPEST_TILE);
    for (rd_direction direction = RD_FORWARD; direction <= RD_ADJOINT; direction++)
        if (!plan_lines(projection, &survey, direction, &plans[direction]))
            plans[direction] = plan_general(projection, direction);
}
