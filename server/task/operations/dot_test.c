/* Checks that a model's adjoint is the transpose of its forward projection. */
#include "operators/array/vector.h"
#include "operators/simulate/noise.h"
#include "operators/text/json.h"
#include "server/task/slabs.h"

#include <math.h>

#define DEFAULT_SIZE "32"

typedef struct {
    const rd_model *model;
    rd_dtype dtype;
    rd_geometry *geometry;
} dot_test;

static rd_status check(rd_task *task, rd_error *err) {
    dot_test *t = NULL;
    RD_CHECK(RD_ALLOC(t, 1, err));
    task->state = t;
    if (!rd_settings_get(&task->settings, "size") && !rd_settings_get(&task->settings, "bins"))
        RD_CHECK(rd_settings_set(&task->settings, "size", DEFAULT_SIZE, err));
    const rd_extents known = {.max_dimension = (size_t)task->env->options.max_dimension};
    RD_CHECK(rd_task_operator(task, &t->dtype, &t->model, err));
    RD_CHECK(rd_geometry_new(&task->settings, &known, task->report, &t->geometry, err));
    return rd_task_reserve_geometry(task, t->geometry, t->dtype, 3, err);
}

/* products: <Ax, y>, <x, A'y>, <Ax, Ax>, <y, y> */
static rd_status measure(rd_op *op, double products[4], rd_error *err) {
    enum { X, ATY, Y, AX };
    rd_status st = RD_OK;
    rd_array *arrays[4] = {NULL};
    for (size_t i = 0; i < RD_COUNT(arrays); i++)
        RD_TRY(
            rd_array_new(op->queue, i < Y ? &op->domain : &op->range, "dot test", &arrays[i], err));
    RD_TRY(rd_fill_random(arrays[X], 1, err));
    RD_TRY(rd_fill_random(arrays[Y], 2, err));
    RD_TRY(rd_op_apply(op, RD_FORWARD, 1, arrays[X], 0, arrays[AX], err));
    RD_TRY(rd_op_apply(op, RD_ADJOINT, 1, arrays[Y], 0, arrays[ATY], err));
    RD_TRY(rd_array_dot(arrays[AX], arrays[Y], &products[0], err));
    RD_TRY(rd_array_dot(arrays[X], arrays[ATY], &products[1], err));
    RD_TRY(rd_array_dot(arrays[AX], arrays[AX], &products[2], err));
    RD_TRY(rd_array_dot(arrays[Y], arrays[Y], &products[3], err));
done:
    for (size_t i = 0; i < RD_COUNT(arrays); i++)
        rd_array_free(arrays[i]);
    return st;
}

static rd_status judge(cJSON *answer, const double products[4], rd_dtype dtype, rd_error *err) {
    const double mismatch = fabs(products[0] - products[1]) / sqrt(products[2] * products[3]);
    const double tolerance = dtype == RD_FLOAT64 ? 1e-12 : 1e-5;
    RD_CHECK(rd_json_set(answer, "passed", cJSON_CreateBool(mismatch <= tolerance), err));
    RD_CHECK(rd_json_set(answer, "mismatch", cJSON_CreateNumber(mismatch), err));
    RD_CHECK(rd_json_set(answer, "tolerance", cJSON_CreateNumber(tolerance), err));
    RD_CHECK(rd_json_set(answer, "forward", cJSON_CreateNumber(products[0]), err));
    return rd_json_set(answer, "adjoint", cJSON_CreateNumber(products[1]), err);
}

static rd_status run(rd_task *task, rd_error *err) {
    const dot_test *t = task->state;
    rd_status st = RD_OK;
    rd_queue *queue = NULL;
    rd_op *op = NULL;
    double products[4];
    RD_TRY(rd_task_queue(task, 0, &queue, err));
    RD_TRY(t->model->create(t->model, queue, t->geometry, t->dtype, &op, err));
    RD_TRY(measure(op, products, err));
    RD_TRY(judge(task->metadata, products, t->dtype, err));
done:
    rd_op_release(op);
    rd_queue_close(queue);
    return st;
}

static void release(rd_task *task) {
    rd_geometry_free(((dot_test *)task->state)->geometry);
}

const rd_operation rd_operation_dot_test = {
    .name = "dot-test",
    .summary = "Compare <Ax, y> with <x, A'y> for a projector model, on random arrays",
    .groups = {&rd_operator_params, &rd_geometry_params, RD_JOB_GROUPS},
    .check = check,
    .run = run,
    .release = release};
