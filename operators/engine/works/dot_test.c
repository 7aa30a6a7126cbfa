/* Checks that a model's adjoint is the transpose of its forward projection. */
#include "operators/array/vector.h"
#include "operators/engine/works/works.h"
#include "operators/simulate/noise.h"
#include "operators/text/json.h"

#include <math.h>

#define DEFAULT_SIZE "32"

static rd_status resolve(rd_spec *spec, rd_report *report, rd_error *err) {
    rd_geometry **geometry = spec->state;
    if (!rd_settings_get(&spec->settings, "size") && !rd_settings_get(&spec->settings, "bins"))
        RD_CHECK(rd_settings_set(&spec->settings, "size", DEFAULT_SIZE, err));
    const rd_extents known = {.max_dimension = (size_t)spec->engine->options.max_dimension};
    RD_CHECK(rd_geometry_new(&spec->settings, &known, report, geometry, err));
    spec->updates = 2 * rd_geometry_updates(*geometry);
    return RD_OK;
}

/* products: <Ax, y> and <x, A'y>. With y as Ax plus noise of the same norm, they are as large as
 * the norms allow, so a wrong factor shows in full at any size. */
static rd_status measure(rd_op *op, double products[2], rd_error *err) {
    enum { X, ATY, Y, AX };
    rd_status st = RD_OK;
    rd_array *arrays[4] = {NULL};
    double signal = 0, noise = 0;
    for (size_t i = 0; i < RD_COUNT(arrays); i++)
        RD_TRY(
            rd_array_new(op->queue, i < Y ? &op->domain : &op->range, "dot test", &arrays[i], err));
    RD_TRY(rd_fill_random(arrays[X], 1, err));
    RD_TRY(rd_fill_random(arrays[Y], 2, err));
    RD_TRY(rd_op_apply(op, RD_FORWARD, 1, arrays[X], 0, arrays[AX], err));
    RD_TRY(rd_array_dot(arrays[AX], arrays[AX], &signal, err));
    RD_TRY(rd_array_dot(arrays[Y], arrays[Y], &noise, err));
    RD_TRY(rd_array_axpby(1, arrays[AX], signal > 0 ? sqrt(signal / noise) : 1, arrays[Y], err));
    RD_TRY(rd_op_apply(op, RD_ADJOINT, 1, arrays[Y], 0, arrays[ATY], err));
    RD_TRY(rd_array_dot(arrays[AX], arrays[Y], &products[0], err));
    RD_TRY(rd_array_dot(arrays[X], arrays[ATY], &products[1], err));
done:
    for (size_t i = 0; i < RD_COUNT(arrays); i++)
        rd_array_free(arrays[i]);
    return st;
}

static rd_status compare(const rd_block *block, rd_error *err) {
    const rd_spec *spec = block->spec;
    cJSON *answer = block->outcome->document;
    rd_op *op = NULL;
    double products[2] = {0, 0};
    RD_CHECK(spec->model->create(spec->model, block->lane->queue, *(rd_geometry **)spec->state,
                                 spec->dtype, &op, err));
    const rd_status st = measure(op, products, err);
    rd_op_release(op);
    RD_CHECK(st);
    const double mismatch = fabs(products[0] - products[1]) / fabs(products[0]);
    const double tolerance = spec->dtype == RD_FLOAT64 ? 1e-12 : 1e-5;
    RD_CHECK(rd_json_set(answer, "passed", cJSON_CreateBool(mismatch <= tolerance), err));
    RD_CHECK(rd_json_set(answer, "mismatch", cJSON_CreateNumber(mismatch), err));
    RD_CHECK(rd_json_set(answer, "tolerance", cJSON_CreateNumber(tolerance), err));
    RD_CHECK(rd_json_set(answer, "forward", cJSON_CreateNumber(products[0]), err));
    return rd_json_set(answer, "adjoint", cJSON_CreateNumber(products[1]), err);
}

static rd_status cost_of(const rd_spec *spec, const rd_pass *pass, size_t length, rd_cost *cost,
                         rd_error *err) {
    (void)pass, (void)length, (void)err;
    const rd_geometry *g = *(rd_geometry **)spec->state;
    const rd_space voxels = rd_geometry_volume(g, spec->dtype),
                   rays = rd_geometry_projections(g, spec->dtype);
    const double volume = (double)rd_space_bytes(&voxels), data = (double)rd_space_bytes(&rays);
    *cost = (rd_cost){3 * (volume + data), fmax(volume, data)};
    return RD_OK;
}

static rd_status schedule(rd_plan *plan, rd_error *err) {
    return rd_plan_add(plan, (rd_pass){1, 1, RD_BLOCKS_ONE, 1, cost_of, .work = compare}, err);
}

static void release(void *state) {
    rd_geometry_free(*(rd_geometry **)state);
}

const rd_work rd_work_dot_test = {
    sizeof(rd_geometry *), RD_TAKES_ANY, resolve, schedule, NULL, release};
