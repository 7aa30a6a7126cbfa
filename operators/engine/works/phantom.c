#include "operators/engine/works/works.h"

#include "operators/geometry/phantom.h"

#include <math.h>

typedef struct {
    rd_numbers size;
} options;

static const rd_param params[] = {{RD_NUMBERS(options, size), RD_RANGE(1, INT_MAX),
                                   .fallback = "256", .unit = "pixel", .common = true,
                                   .help = "N or H,W for an image; D,H,W for a volume"},
                                  {0}};

const rd_param_group rd_phantom_params = {"phantom", params, sizeof(options)};

static rd_status slab_cost(const rd_spec *spec, const rd_pass *pass, size_t slices, rd_cost *cost,
                           rd_error *err) {
    (void)err;
    cost->largest = (double)rd_space_bytes(&spec->result) / (double)pass->length * (double)slices;
    cost->total = 2 * cost->largest;
    return RD_OK;
}

static rd_status draw(void *context, void *host, rd_error *err) {
    (void)err;
    const rd_block *block = context;
    const rd_space space = rd_space_as_frames(&block->spec->result);
    for (size_t i = 0; i < block->count; i++)
        rd_phantom_rows(space.dim, block->first + i, 0, space.dim[1],
                        (float *)host + i * space.dim[1] * space.dim[2]);
    return RD_OK;
}

static rd_status make_slab(const rd_block *block, rd_error *err) {
    rd_space space = rd_space_as_frames(&block->spec->result);
    space.dim[0] = block->count;
    const rd_box box = {{block->first, 0, 0}, {block->count, space.dim[1], space.dim[2]}};
    rd_status st = RD_OK;
    rd_array *slab = NULL;
    RD_TRY(rd_array_new(block->lane->queue, &space, "phantom", &slab, err));
    RD_TRY(rd_buffer_produce(slab->queue, slab->buffer, rd_space_bytes(&space), draw, (void *)block,
                             err));
    RD_TRY(block->outcome->output->put(block->outcome->output, &box, slab, err));
done:
    rd_array_free(slab);
    return st;
}

static rd_status resolve(rd_spec *spec, rd_report *report, rd_error *err) {
    (void)report;
    const int limit = spec->engine->options.max_dimension;
    const rd_numbers *size = &((options *)spec->state)->size;
    RD_CHECK(rd_params_read(&rd_phantom_params, &spec->settings, spec->state, err));
    if (size->count > 3)
        return rd_fail(err, RD_EINVALID, "size", "size is N, H,W or D,H,W");
    spec->result = (rd_space){.dtype = RD_FLOAT32, .rank = size->count == 3 ? 3 : 2};
    for (int i = 0; i < spec->result.rank; i++) {
        const double side = size->values[size->count == 1 ? 0 : i];
        if (side != floor(side))
            return rd_fail(err, RD_EINVALID, "size", "size must be whole numbers, not %g", side);
        if (side > limit)
            return rd_fail(err, RD_ETOOBIG, "size",
                           "size is past the limit of %d on a dimension (--max-dimension)", limit);
        spec->result.dim[i] = (size_t)side;
    }
    spec->content = "image";
    spec->updates = 100 * (double)rd_space_count(&spec->result);
    return RD_OK;
}

static rd_status schedule(rd_plan *plan, rd_error *err) {
    return rd_plan_add(plan,
                       (rd_pass){1, rd_space_as_frames(&plan->spec->result).dim[0], RD_BLOCKS_THIN,
                                 1, slab_cost, .work = make_slab},
                       err);
}

static void release(void *state) {
    rd_params_free(&rd_phantom_params, state);
}

const rd_work rd_work_phantom = {sizeof(options), RD_TAKES_ANY, resolve, schedule, NULL, release};
