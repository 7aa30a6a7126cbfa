/* Evaluates an operator expression. It is built twice: from shapes alone when it is resolved, so
 * that a bad one is refused at once, and then on a device. */
#include "operators/custom/kernel_dir.h"
#include "operators/engine/layout.h"
#include "operators/engine/works/expression.h"
#include "operators/engine/works/works.h"
#include "operators/linop/algebra.h"
#include "operators/linop/inspect.h"
#include "operators/methods/fbp_operator.h"
#include "operators/schema/schema.h"
#include "operators/text/json.h"

#include <math.h>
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
             "projector, fbp, gradient, diagonal and identity"},
    {RD_CHOICE(options, result, results), .fallback = "array",
     .help = "The operator applied to the data, its norm, or its matrix in Matrix Market format; "
             "for the last two, size may stand in for the data"},
    {0}};

const rd_param_group rd_expression_params = {"expression", params, sizeof(options)};

typedef struct {
    cJSON *expression;
    int result;
    rd_space domain;
    rd_geometry *geometry; /* of the last projector */
    double largest_bytes, updates;
    const cJSON *array_nodes[RD_MOST_NODES];
    rd_frames *arrays[RD_MOST_NODES];
    size_t array_count;
} apply;

typedef struct {
    const rd_spec *spec;
    rd_queue *queue; /* NULL while only shapes count */
    rd_report *report;
} leaves;

static rd_status load_whole(rd_frames *frames, rd_queue *queue, rd_dtype dtype, rd_array **out,
                            rd_error *err) {
    const rd_box whole = rd_box_whole(&frames->space);
    RD_CHECK(rd_frames_load(frames, &whole, queue, "data", out, err));
    (*out)->space = frames->space;
    RD_CHECK(rd_array_make_real(out, dtype, err));
    return rd_check_finite(*out, err);
}

static rd_status give_array(void *context, const cJSON *value, rd_space *space, rd_array **out,
                            rd_error *err) {
    const leaves *l = context;
    apply *a = l->spec->state;
    rd_inputs *inputs = l->spec->order.inputs;
    size_t i = 0;
    while (i < a->array_count && a->array_nodes[i] != value)
        i++;
    if (i == a->array_count) {
        RD_CHECK(cJSON_IsString(value)
                     ? rd_inputs_add_named(inputs, "operator", value->valuestring, err)
                     : rd_inputs_add_json(inputs, "operator", value, err));
        a->array_nodes[i] = value;
        a->arrays[a->array_count++] = rd_inputs_get(inputs, "operator")->data;
    }
    *space = a->arrays[i]->space;
    return l->queue ? load_whole(a->arrays[i], l->queue, l->spec->dtype, out, err) : RD_OK;
}

/* The leaf's own settings, over the request's. */
static rd_status leaf_settings(const rd_spec *spec, bool is_fbp, const cJSON *leaf,
                               rd_settings *settings, rd_error *err) {
    static const rd_param_group *const groups[] = {&rd_geometry_params, NULL};
    const cJSON *geometry = rd_json_get(leaf, "geometry");
    if (geometry && !cJSON_IsObject(geometry))
        return rd_fail(err, RD_EINVALID, "operator", "a projector's geometry must be an object");
    RD_CHECK(rd_settings_add_members(settings, geometry, err));
    RD_CHECK(rd_settings_check_names(settings, groups, err));
    for (const cJSON *member = leaf ? leaf->child : NULL; member; member = member->next) {
        if (member == geometry)
            continue;
        if (is_fbp ? strcmp(member->string, "filter") != 0 && strcmp(member->string, "cutoff") != 0
                   : strcmp(member->string, "model") != 0)
            return rd_fail(err, RD_EINVALID, "operator",
                           is_fbp ? "fbp takes geometry, filter and cutoff"
                                  : "a projector takes geometry and model");
        RD_CHECK(rd_settings_set_json(settings, member->string, member, err));
    }
    return rd_settings_fill(settings, spec->order.given, err);
}

static rd_status extents_of(const rd_space *space, bool is_image, rd_extents *known,
                            rd_error *err) {
    if (space->rank > 3)
        return rd_fail(err, RD_EINVALID, "operator", "a projector takes up to 3 axes, not %s",
                       rd_space_text(space).text);
    const rd_layout layout = rd_layout_of(space, is_image ? NULL : &(rd_layout_options){0});
    size_t *const sizes[2][3] = {{&known->views, &known->rows, &known->bins},
                                 {&known->depth, &known->height, &known->width}};
    for (size_t i = 0; i < 3; i++)
        *sizes[is_image][i] = layout.dim[i];
    return RD_OK;
}

/* Takes over the geometry. */
static rd_status stand_in(apply *a, rd_geometry **geometry, rd_dtype dtype, rd_op **out,
                          rd_error *err) {
    const rd_space voxels = rd_geometry_volume(*geometry, dtype),
                   rays = rd_geometry_projections(*geometry, dtype);
    a->largest_bytes =
        fmax(a->largest_bytes, (double)RD_MAX(rd_space_bytes(&voxels), rd_space_bytes(&rays)));
    a->updates += rd_geometry_updates(*geometry);
    rd_geometry_free(a->geometry);
    a->geometry = *geometry;
    *geometry = NULL;
    RD_CHECK(rd_op_identity(NULL, &voxels, out, err));
    (*out)->name = "projection";
    (*out)->range = rays;
    return RD_OK;
}

static rd_status give_projector(void *context, bool is_fbp, const cJSON *leaf,
                                rd_direction direction, const rd_space *known, rd_op **out,
                                rd_error *err) {
    const leaves *l = context;
    const rd_engine *engine = l->spec->engine;
    rd_status st = RD_OK;
    rd_settings settings = {0};
    rd_extents extents = {.max_dimension = (size_t)engine->options.max_dimension};
    const rd_model *model = l->spec->model;
    rd_model *custom = NULL;
    rd_geometry *geometry = NULL;
    RD_TRY(leaf_settings(l->spec, is_fbp, leaf, &settings, err));
    RD_TRY(extents_of(known, direction == RD_FORWARD, &extents, err));
    RD_TRY(rd_geometry_new(&settings, &extents, l->report, &geometry, err));
    if (rd_json_get(leaf, "model"))
        RD_TRY(rd_engine_find_model(engine, rd_json_text(leaf, "model"), &model, &custom, err));
    RD_TRY(!l->queue ? stand_in(l->spec->state, &geometry, known->dtype, out, err)
           : is_fbp  ? rd_fbp_transpose_new(l->queue, geometry, &settings, known->dtype, out, err)
                     : model->create(model, l->queue, geometry, known->dtype, out, err));
done:
    rd_kernel_dir_unload(custom);
    rd_geometry_free(geometry);
    rd_settings_free(&settings);
    return st;
}

static rd_status build(const rd_spec *spec, rd_queue *queue, rd_report *report, rd_op **out,
                       rd_error *err) {
    const apply *a = spec->state;
    const rd_expression_leaves callbacks = {&(leaves){spec, queue, report}, give_projector,
                                            give_array};
    return rd_expression_build(a->expression, queue, &a->domain, &callbacks, out, err);
}

static rd_status find_domain(const rd_spec *spec, rd_space *domain, rd_error *err) {
    const rd_dataset *data = rd_inputs_get(spec->order.inputs, "data");
    const rd_extents known = {.max_dimension = (size_t)spec->engine->options.max_dimension};
    rd_geometry *g = NULL;
    if (!data)
        RD_CHECK(rd_geometry_new(spec->order.given, &known, NULL, &g, err));
    *domain = data            ? data->data->space
              : g->depth == 1 ? (rd_space){spec->dtype, 2, {g->height, g->width}}
                              : rd_geometry_volume(g, spec->dtype);
    domain->dtype = spec->dtype;
    rd_geometry_free(g);
    return RD_OK;
}

static rd_status resolve(rd_spec *spec, rd_report *report, rd_error *err) {
    apply *a = spec->state;
    options o;
    rd_op *op = NULL;
    RD_CHECK(rd_params_read(&rd_expression_params, &spec->settings, &o, err));
    a->result = o.result;
    const char *text = o.operator+ strspn(o.operator, " \t\r\n");
    if (*text != '{' && *text != '"')
        a->expression = cJSON_CreateString(text);
    else if (rd_json_parse(text, strlen(text), (size_t)spec->engine->options.max_json_depth,
                           &a->expression, err))
        return rd_error_within(err, "operator");
    if (o.result == RESULT_ARRAY)
        RD_CHECK(rd_inputs_need_data(spec->order.inputs, err));
    RD_CHECK(find_domain(spec, &a->domain, err));
    RD_CHECK(build(spec, NULL, report, &op, err));
    a->largest_bytes = fmax(
        a->largest_bytes, (double)RD_MAX(rd_space_bytes(&op->domain), rd_space_bytes(&op->range)));
    if (o.result == RESULT_ARRAY)
        spec->result = op->range;
    spec->geometry = a->geometry;
    spec->updates = a->updates;
    rd_op_release(op);
    return RD_OK;
}

static rd_status apply_to_data(const rd_block *block, rd_op *op, rd_error *err) {
    rd_status st = RD_OK;
    rd_array *in = NULL, *out = NULL;
    const rd_space frames = rd_space_as_frames(&op->range);
    const rd_layout layout = rd_layout_of(&frames, NULL);
    const rd_box whole = rd_box_whole(&frames);
    RD_TRY(load_whole(rd_inputs_get(block->spec->order.inputs, "data")->data, op->queue,
                      op->domain.dtype, &in, err));
    RD_TRY(rd_array_new(op->queue, &op->range, "result", &out, err));
    RD_TRY(rd_op_apply(op, RD_FORWARD, 1, in, 0, out, err));
    out->space = frames;
    RD_TRY(rd_layout_put(&layout, block->outcome->output, 0, &whole, out, err));
done:
    rd_array_free(out);
    rd_array_free(in);
    return st;
}

static void release_operator(void *op) {
    rd_op_release(op);
}

static rd_status evaluate(const rd_block *block, rd_error *err) {
    const apply *a = block->spec->state;
    rd_op *op = block->lane->work.object;
    double norm = 0;
    if (!op)
        RD_CHECK(build(block->spec, block->lane->queue, NULL, &op, err));
    block->lane->work = (rd_reusable){op, release_operator};
    if (a->result == RESULT_ARRAY)
        return apply_to_data(block, op, err);
    if (a->result == RESULT_MATRIX)
        return rd_op_matrix_market(op, &block->outcome->text, err);
    RD_CHECK(rd_op_norm(op, &norm, err));
    return rd_json_set(block->outcome->document, "norm", cJSON_CreateNumber(norm), err);
}

static rd_status cost_of(const rd_spec *spec, const rd_pass *pass, size_t length, rd_cost *cost,
                         rd_error *err) {
    (void)pass, (void)length, (void)err;
    cost->largest = ((const apply *)spec->state)->largest_bytes;
    cost->total = ARRAYS_AT_ONCE * cost->largest;
    return RD_OK;
}

static rd_status schedule(rd_plan *plan, rd_error *err) {
    return rd_plan_add(plan, (rd_pass){1, 1, RD_BLOCKS_ONE, 1, cost_of, .work = evaluate}, err);
}

static void release(void *state) {
    cJSON_Delete(((apply *)state)->expression);
    rd_geometry_free(((apply *)state)->geometry);
}

const rd_work rd_work_apply = {sizeof(apply), RD_TAKES_ANY, resolve, schedule, NULL, release};
