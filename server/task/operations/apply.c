/* Evaluates an operator expression. */
#include "operators/linop/inspect.h"
#include "operators/text/json.h"
#include "server/task/layout.h"
#include "server/task/leaves.h"
#include "server/task/slabs.h"

#include <string.h>

enum { RESULT_ARRAY, RESULT_NORM, RESULT_MATRIX };
/* The input, the result, and a few parts' temporaries. */
enum { ARRAYS_AT_ONCE = 8 };
static const char *const results[] = {"array", "norm", "matrix", NULL};

typedef struct {
    const char *operator;
    int result;
} options;

static const rd_param params[] = {
    {RD_TEXT(options, operator), .fallback = "projector",
     .help = "The expression, as JSON: sums, products, multiples, stacks and adjoints of "
             "projector, gradient, diagonal and identity"},
    {RD_CHOICE(options, result, results), .fallback = "array",
     .help = "The operator applied to the data, its norm, or its matrix in Matrix Market format; "
             "for the last two, size may stand in for the data"},
    {0}};

static const rd_param_group group = {"expression", params, sizeof(options)};

typedef struct {
    cJSON *expression;
    int result;
    rd_space domain;
} apply;

static rd_status domain_from_size(rd_task *task, rd_space *domain, rd_error *err) {
    const rd_extents known = {.max_dimension = (size_t)task->env->options.max_dimension};
    rd_geometry *g = NULL;
    RD_CHECK(rd_geometry_new(&task->settings, &known, NULL, &g, err));
    *domain = g->depth == 1 ? (rd_space){domain->dtype, 2, {g->height, g->width}}
                            : rd_geometry_volume(g, domain->dtype);
    rd_geometry_free(g);
    return RD_OK;
}

static rd_status check(rd_task *task, rd_error *err) {
    apply *a = NULL;
    options o;
    RD_CHECK(RD_ALLOC(a, 1, err));
    task->state = a;
    RD_CHECK(rd_params_read(&group, &task->settings, &o, err));
    a->result = o.result;
    const char *text = o.operator+ strspn(o.operator, " \t\r\n");
    if (*text != '{' && *text != '"')
        a->expression = cJSON_CreateString(text);
    else if (rd_json_parse(text, strlen(text), (size_t)task->env->options.max_json_depth,
                           &a->expression, err))
        return rd_error_within(err, "operator");
    rd_dtype dtype = RD_FLOAT32;
    RD_CHECK(rd_task_operator(task, &dtype, NULL, err));
    if (o.result == RESULT_ARRAY)
        RD_CHECK(rd_task_need_data(task, err));
    if (task->inputs[RD_IN_DATA])
        a->domain = task->inputs[RD_IN_DATA]->data->space;
    a->domain.dtype = dtype;
    if (!task->inputs[RD_IN_DATA])
        RD_CHECK(domain_from_size(task, &a->domain, err));
    const double bytes = (double)rd_space_bytes(&a->domain);
    task->estimate.updates =
        (double)rd_space_count(&a->domain) * (double)a->domain.dim[a->domain.rank - 1];
    return rd_task_reserve(task, &(rd_slab_cost){ARRAYS_AT_ONCE * bytes, bytes}, err);
}

static rd_status apply_to_data(rd_task *task, rd_op *op, rd_error *err) {
    rd_status st = RD_OK;
    rd_array *in = NULL;
    rd_array *out = NULL;
    const rd_box whole = rd_box_whole(&op->range);
    RD_TRY(rd_answer_check(task, &op->range, err));
    RD_TRY(rd_dataset_load(task->inputs[RD_IN_DATA], op->queue, &in, err));
    RD_TRY(rd_array_make_real(&in, op->domain.dtype, err));
    RD_TRY(rd_array_new(op->queue, &op->range, "result", &out, err));
    RD_TRY(rd_op_apply(op, RD_FORWARD, 1, in, 0, out, err));
    RD_TRY(rd_answer_open(task, &op->range, err));
    out->space = rd_space_as_frames(&out->space);
    RD_TRY(task->output->put(task->output, &whole, out, err));
done:
    rd_array_free(out);
    rd_array_free(in);
    return st;
}

static rd_status run(rd_task *task, rd_error *err) {
    const apply *a = task->state;
    rd_status st = RD_OK;
    rd_queue *queue = NULL;
    rd_op *op = NULL;
    double norm = 0;
    RD_TRY(rd_task_queue(task, 0, &queue, err));
    RD_TRY(rd_task_build_expression(task, a->expression, queue, &a->domain, &op, err));
    if (a->result == RESULT_ARRAY) {
        rd_answer_record(task, &group);
        RD_TRY(apply_to_data(task, op, err));
    } else if (a->result == RESULT_MATRIX) {
        RD_TRY(rd_op_matrix_market(op, &task->text, err));
    } else {
        RD_TRY(rd_op_norm(op, &norm, err));
        RD_TRY(rd_json_set(task->metadata, "norm", cJSON_CreateNumber(norm), err));
    }
done:
    rd_op_release(op);
    rd_queue_close(queue);
    return st;
}

static void release(rd_task *task) {
    cJSON_Delete(((apply *)task->state)->expression);
}

const rd_operation rd_operation_apply = {
    .name = "apply",
    .summary = "Apply an expression of linear operators, or give its norm or its matrix",
    .takes_data = true,
    .gives_array = true,
    .groups = {&group, &rd_geometry_params, &rd_operator_params, RD_ARRAY_TO_ARRAY_GROUPS},
    .check = check,
    .run = run,
    .release = release};
