#include "operators/geometry/phantom.h"
#include "operators/text/json.h"
#include "server/task/slabs.h"

#include <math.h>

typedef struct {
    rd_numbers size;
} options;

static const rd_param params[] = {{RD_NUMBERS(options, size), RD_RANGE(1, INT_MAX),
                                   .fallback = "256", .unit = "pixel", .common = true,
                                   .help = "N or H,W for an image; D,H,W for a volume"},
                                  {0}};

static const rd_param_group group = {"phantom", params, sizeof(options)};

typedef struct {
    rd_task *task;
    rd_space space;
    size_t size[3];
    rd_slabs slabs;
} phantom;

typedef struct {
    const phantom *phantom;
    const rd_slab *slab;
} drawing;

static rd_status slab_cost(void *context, size_t slices, rd_slab_cost *cost, rd_error *err) {
    (void)err;
    const size_t *size = ((const phantom *)context)->size;
    cost->largest = (double)slices * (double)size[1] * (double)size[2] * sizeof(float);
    cost->total = 2 * cost->largest;
    return RD_OK;
}

static rd_status draw(void *context, void *host, rd_error *err) {
    (void)err;
    const drawing *d = context;
    const size_t *size = d->phantom->size;
    for (size_t i = 0; i < d->slab->count; i++)
        rd_phantom_rows(size, d->slab->first + i, 0, size[1],
                        (float *)host + i * size[1] * size[2]);
    return RD_OK;
}

static rd_status make_slab(void *context, const rd_slab *slab, rd_error *err) {
    const phantom *p = context;
    const rd_box box = {{slab->first, 0, 0}, {slab->count, p->size[1], p->size[2]}};
    const rd_space space = rd_space3(RD_FLOAT32, slab->count, p->size[1], p->size[2]);
    rd_status st = RD_OK;
    rd_array *block = NULL;
    RD_TRY(rd_array_new(slab->queue, &space, "phantom", &block, err));
    RD_TRY(rd_buffer_produce(slab->queue, block->buffer, rd_space_bytes(&space), draw,
                             &(drawing){p, slab}, err));
    RD_TRY(p->task->output->put(p->task->output, &box, block, err));
done:
    rd_array_free(block);
    return st;
}

static rd_status read_size(const rd_task *task, const rd_numbers *size, rd_space *space,
                           rd_error *err) {
    const int limit = task->env->options.max_dimension;
    if (size->count > 3)
        return rd_fail(err, RD_EINVALID, "size", "size is N, H,W or D,H,W");
    *space = (rd_space){.dtype = RD_FLOAT32, .rank = size->count == 3 ? 3 : 2};
    for (int i = 0; i < space->rank; i++) {
        const double side = size->values[size->count == 1 ? 0 : i];
        if (side != floor(side))
            return rd_fail(err, RD_EINVALID, "size", "size must be whole numbers, not %g", side);
        if (side > limit)
            return rd_fail(err, RD_ETOOBIG, "size",
                           "size is past the limit of %d on a dimension (--max-dimension)", limit);
        space->dim[i] = (size_t)side;
    }
    return RD_OK;
}

static rd_status check(rd_task *task, rd_error *err) {
    phantom *p = NULL;
    options o;
    RD_CHECK(RD_ALLOC(p, 1, err));
    task->state = p;
    p->task = task;
    RD_CHECK(rd_params_read(&group, &task->settings, &o, err));
    const rd_status st = read_size(task, &o.size, &p->space, err);
    rd_params_free(&group, &o);
    RD_CHECK(st);
    RD_CHECK(rd_answer_check(task, &p->space, err));
    for (size_t i = 0; i < 3; i++)
        p->size[i] = rd_space_as_frames(&p->space).dim[i];
    p->slabs = (rd_slabs){1, p->size[0], RD_SLABS_THIN, p, slab_cost, make_slab, 0, 0};
    RD_CHECK(rd_slabs_plan(task, &p->slabs, err));
    task->estimate.slices = 1;
    task->estimate.updates = 100 * (double)rd_space_count(&p->space);
    return rd_json_set(task->metadata, "content", cJSON_CreateString("image"), err);
}

static rd_status run(rd_task *task, rd_error *err) {
    const phantom *p = task->state;
    RD_CHECK(rd_answer_open(task, &p->space, err));
    return rd_slabs_run(task, &p->slabs, err);
}

const rd_operation rd_operation_phantom = {
    .name = "phantom",
    .summary = "Draw the Shepp-Logan phantom, in two or three dimensions",
    .gives_array = true,
    .groups = {&group, &rd_answer_params, RD_JOB_GROUPS},
    .check = check,
    .run = run};
