#include "operators/projectors/spatial/plan.h"

#include "operators/projectors/spatial/survey.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
    WARP = 32,
    LINE_GAP = 4, /* zeros between lines: enough for three taps, and rounding */
    LINES_PACKED = 16,
    WIDEST_VECTOR = 16,
    TILE_SIDE = 16,
    TILE_DEPTH = 32,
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
    const size_t read_ahead = gap ? gap + 2 * WIDEST_VECTOR : 0;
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

static bool plan_blocks(const rd_projection *p, rd_direction direction, rd_spatial_plan *plan) {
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
    add_vectors(p, false, plan);
    const size_t block[3] = {lines, frames, length}, whole[3] = {out.lines, out.frames, out.length};
    for (int i = 0; i < 3; i++) {
        plan->block[i] = (int32_t)block[i];
        plan->global[i] = rd_ceil_div(whole[i], block[i]);
        plan->local[i] = 1;
    }
    plan->local_bytes = lines * frames * line_bytes;
    return add_lines(p, direction, plan);
}

static bool plan_strips(const rd_projection *p, rd_direction direction, rd_spatial_plan *plan) {
    const rd_device_info *device = rd_queue_info(p->queue);
    const line_shape out = output_of(p, direction);
    const size_t sums = out.length > 4 * WARP ? 8 : 2;
    const size_t lines = RD_MIN(device->max_group_size / WARP, 8);
    if (lines == 0)
        return false;
    *plan = start_plan(p, "kernels/spatial/strips.cl");
    add_options(plan, " -DSTRIP=%d -DSUMS=%zu", WARP, sums);
    plan->local[0] = WARP;
    plan->local[1] = lines;
    plan->local[2] = 1;
    plan->global[0] = WARP * rd_ceil_div(out.lines, lines);
    plan->global[1] = lines * out.frames;
    plan->global[2] = rd_ceil_div(out.length, WARP * sums);
    return add_lines(p, direction, plan);
}

static bool plan_tiles(const rd_projection *p, const rd_survey *survey, rd_spatial_plan *plan) {
    const rd_device_info *device = rd_queue_info(p->queue);
    const rd_geometry *g = p->geometry;
    const size_t group = TILE_SIDE * TILE_SIDE,
                 depth = g->depth > TILE_DEPTH / 2 ? TILE_DEPTH : TILE_DEPTH / 2;
    /* The spans of window_of in the kernel, and the samples that it adds to them. */
    const double margins = p->weights == RD_WEIGHTS_JOSEPH ? 2 : 0, added = 5;
    const double across = TILE_SIDE - 1 + margins, along = depth - 1 + margins;
    const double bins = across * survey->bins_per_xy + added;
    const double rows = floor(across * survey->rows_per_xy + along * survey->rows_per_z + added);
    /* Neighbouring rows start 12 banks apart, which is as many bins as a warp reads. */
    const double pitch = fmax(ceil((bins - 12) / WARP), 1) * WARP + 12;
    const double bytes = pitch * rows * rd_dtype_size(p->dtype);
    const size_t longest =
        RD_MAX(RD_MAX(RD_MAX(g->width, g->height), g->depth), RD_MAX(g->bins, g->rows));
    if (device->max_group_size < group || longest > LONGEST_TILED_AXIS ||
        bytes + group * sizeof(int32_t[4]) >
            RD_MIN(device->local_memory_bytes, (size_t)64 << 10) - 256)
        return false;

    *plan = start_plan(p, "kernels/spatial/tiles.cl");
    add_options(plan, " -DSIDE=%d -DSUMS=%zu -DPITCH=%.0f", TILE_SIDE, depth, pitch);
    /* With three groups on a unit, two can sum while one copies its window. */
    if (p->dtype == RD_FLOAT32 && strstr(device->extensions, "cl_nv_compiler_options"))
        add_options(plan, " -cl-nv-maxrregcount=80");
    plan->local[0] = group;
    plan->local[1] = plan->local[2] = 1;
    plan->global[0] = group * rd_ceil_div(g->width, TILE_SIDE);
    plan->global[1] = rd_ceil_div(g->height, TILE_SIDE);
    plan->global[2] = rd_ceil_div(g->depth, depth);
    plan->local_bytes = (size_t)bytes;
    return true;
}

static bool plan_upright(const rd_projection *p, const rd_survey *survey, rd_direction direction,
                         rd_spatial_plan *plan) {
    if (output_of(p, direction).length < SHORTEST_LINE)
        return false;
    if (p->variant != RD_VARIANT_GPU)
        return plan_blocks(p, direction, plan);
    return (direction == RD_ADJOINT && plan_tiles(p, survey, plan)) ||
           plan_strips(p, direction, plan);
}

void rd_plan_spatial(const rd_projection *projection, rd_spatial_plan plans[2]) {
    const rd_survey survey = projection->variant == RD_VARIANT_PLAIN
                                 ? (rd_survey){0}
                                 : rd_survey_scan(projection, TILE_DEPTH);
    for (rd_direction direction = RD_FORWARD; direction <= RD_ADJOINT; direction++)
        if (!survey.upright || !plan_upright(projection, &survey, direction, &plans[direction]))
            plans[direction] = plan_general(projection, direction);
}
