#include "operators/engine/works/expression.h"

#include "operators/base/text.h"
#include "operators/linop/algebra.h"
#include "operators/linop/inspect.h"

#include <math.h>
#include <string.h>

#define refuse(err, ...) rd_fail(err, RD_EINVALID, "operator", __VA_ARGS__)

/* What is known of an operator before it is built: its domain (RD_FORWARD) or its range. */
typedef struct {
    rd_direction side;
    rd_space space;
} clue;

typedef struct {
    rd_queue *queue;
    const rd_expression_leaves *leaves;
    size_t visited, count;
    struct {
        const cJSON *node;
        rd_op *op;
    } built[RD_MOST_NODES];
} builder;

/* The result is borrowed from the builder. */
static rd_status build(builder *b, const cJSON *node, clue known, rd_op **out, rd_error *err);

static rd_direction opposite(rd_direction side) {
    return side == RD_FORWARD ? RD_ADJOINT : RD_FORWARD;
}

static const rd_space *side_of(const rd_op *op, rd_direction side) {
    return side == RD_FORWARD ? &op->domain : &op->range;
}

static rd_space without_axis(rd_space space, int axis) {
    space.rank--;
    memmove(space.dim + axis, space.dim + axis + 1, (size_t)(space.rank - axis) * sizeof(size_t));
    return space;
}

static bool is_finite_number(const cJSON *value) {
    return cJSON_IsNumber(value) && isfinite(value->valuedouble);
}

static bool is_whole(const cJSON *value, double low, double high) {
    return cJSON_IsNumber(value) && value->valuedouble >= low && value->valuedouble <= high &&
           value->valuedouble == floor(value->valuedouble);
}

/* `names` lists the options that there are, and ends with NULL. */
static rd_status check_options(const cJSON *options, const char *const *names, rd_error *err) {
    if (options && !cJSON_IsObject(options))
        return refuse(err, "takes an object of options, which may be empty");
    const cJSON *option;
    cJSON_ArrayForEach (option, options) {
        const char *const *name = names;
        while (*name && strcmp(*name, option->string) != 0)
            name++;
        if (!*name)
            return refuse(err, "has no option \"%.64s\"", option->string);
    }
    return RD_OK;
}

static rd_status build_leaf(builder *b, bool is_fbp, const cJSON *options, clue known, rd_op **out,
                            rd_error *err) {
    if (options && !cJSON_IsObject(options))
        return refuse(err, "takes an object, such as {\"geometry\": {\"angles\": 90}}");
    rd_op *op = NULL;
    RD_CHECK(b->leaves->projector(b->leaves->context, is_fbp, options, known.side, &known.space,
                                  &op, err));
    const bool forward = known.side == RD_FORWARD;
    rd_space other = *side_of(op, opposite(known.side));
    const int slice_axis = forward ? 1 : 0;
    if (known.space.rank == 2 && other.rank == 3 && other.dim[slice_axis] == 1)
        other = without_axis(other, slice_axis);
    const rd_status st = rd_op_reshape(op, forward ? &known.space : &other,
                                       forward ? &other : &known.space, out, err);
    rd_op_release(op);
    return st;
}

static rd_status build_projector(builder *b, const cJSON *options, clue known, rd_op **out,
                                 rd_error *err) {
    return build_leaf(b, false, options, known, out, err);
}

static rd_status build_fbp(builder *b, const cJSON *options, clue known, rd_op **out,
                           rd_error *err) {
    rd_op *transpose = NULL;
    RD_CHECK(
        build_leaf(b, true, options, (clue){opposite(known.side), known.space}, &transpose, err));
    const rd_status st = rd_op_adjoint(transpose, out, err);
    rd_op_release(transpose);
    return st;
}

static rd_status build_identity(builder *b, const cJSON *options, clue known, rd_op **out,
                                rd_error *err) {
    RD_CHECK(check_options(options, (const char *const[]){NULL}, err));
    return rd_op_identity(b->queue, &known.space, out, err);
}

static rd_status build_gradient(builder *b, const cJSON *options, clue known, rd_op **out,
                                rd_error *err) {
    RD_CHECK(check_options(options, (const char *const[]){"axes", "spacing", NULL}, err));
    const cJSON *axes = cJSON_GetObjectItemCaseSensitive(options, "axes");
    const cJSON *steps = cJSON_GetObjectItemCaseSensitive(options, "spacing");
    if (axes && !is_whole(axes, 1, RD_MAX_RANK))
        return refuse(err, "\"axes\" must be the number of trailing axes to differentiate along");
    rd_space domain = known.space;
    int count = RD_MIN(domain.rank, 3);
    if (known.side == RD_ADJOINT) {
        if (domain.rank < 2 || domain.dim[0] >= (size_t)domain.rank)
            return refuse(err, "its adjoint takes a component for each axis, first, not %s",
                          rd_space_text(&domain).text);
        count = (int)domain.dim[0];
        domain = without_axis(domain, 0);
    }
    if (axes)
        count = axes->valueint;
    double spacing[RD_MAX_RANK];
    const bool listed = cJSON_IsArray(steps) && cJSON_GetArraySize(steps) == count;
    for (int i = 0; i < count; i++) {
        const cJSON *step = listed ? cJSON_GetArrayItem(steps, i) : steps;
        if (step && !(is_finite_number(step) && step->valuedouble > 0))
            return refuse(err, "\"spacing\" must be a positive number, or a list of %d", count);
        spacing[i] = step ? step->valuedouble : 1;
    }
    return rd_op_gradient(b->queue, &domain, count, spacing, out, err);
}

static rd_space squeezed(rd_space space) {
    for (int axis = space.rank - 1; axis >= 0; axis--)
        if (space.dim[axis] == 1)
            space = without_axis(space, axis);
    return space;
}

static rd_status build_diagonal(builder *b, const cJSON *value, clue known, rd_op **out,
                                rd_error *err) {
    if (!value)
        return refuse(err, "needs its weights: {\"diagonal\": NAME or array}");
    rd_status st = RD_OK;
    rd_array *weights = NULL;
    rd_space given;
    RD_TRY(b->leaves->array(b->leaves->context, value, &given, &weights, err));
    rd_space shape = squeezed(given);
    const rd_space wanted = squeezed(known.space);
    shape.dtype = wanted.dtype;
    if (!rd_space_equal(&shape, &wanted))
        RD_TRY(refuse(err, "the weights are %s, but they multiply an array of %s",
                      rd_space_text(&given).text, rd_space_text(&known.space).text));
    if (weights)
        weights->space = known.space;
    st = weights ? rd_op_diagonal(weights, out, err) : rd_op_identity(NULL, &known.space, out, err);
done:
    rd_array_free(weights);
    return st;
}

static rd_status build_adjoint(builder *b, const cJSON *operand, clue known, rd_op **out,
                               rd_error *err) {
    rd_op *op = NULL;
    RD_CHECK(build(b, operand, (clue){opposite(known.side), known.space}, &op, err));
    return rd_op_adjoint(op, out, err);
}

static rd_status build_scale(builder *b, const cJSON *pair, clue known, rd_op **out,
                             rd_error *err) {
    if (!cJSON_IsArray(pair) || cJSON_GetArraySize(pair) != 2 || !is_finite_number(pair->child))
        return refuse(err, "takes [NUMBER, EXPRESSION]");
    rd_op *op = NULL;
    RD_CHECK(build(b, pair->child->next, known, &op, err));
    return rd_op_scale(pair->child->valuedouble, op, out, err);
}

static rd_status build_normalize(builder *b, const cJSON *operand, clue known, rd_op **out,
                                 rd_error *err) {
    rd_op *op = NULL;
    double norm = 1;
    RD_CHECK(build(b, operand, known, &op, err));
    if (b->queue)
        RD_CHECK(rd_op_norm(op, &norm, err));
    if (norm == 0)
        return refuse(err, "the operator is zero, so no multiple of it has norm 1");
    return rd_op_scale(1 / norm, op, out, err);
}

/* Builds a list's items. In a chain, each item's shape follows from its neighbour's. */
static rd_status build_items(builder *b, const cJSON *list, clue known, bool chain, rd_op **items,
                             size_t *count, rd_error *err) {
    const int size = cJSON_IsArray(list) ? cJSON_GetArraySize(list) : 0;
    if (size < 1 || size > RD_MOST_NODES)
        return refuse(err, "takes a list of 1 to %d expressions", RD_MOST_NODES);
    for (int turn = 0; turn < size; turn++) {
        const int i = chain && known.side == RD_FORWARD ? size - 1 - turn : turn;
        if (build(b, cJSON_GetArrayItem(list, i), known, &items[i], err))
            return rd_error_within(err, "item %d", i);
        if (chain)
            known.space = *side_of(items[i], opposite(known.side));
    }
    *count = (size_t)size;
    return RD_OK;
}

static rd_status build_sum(builder *b, const cJSON *list, clue known, rd_op **out, rd_error *err) {
    rd_op *terms[RD_MOST_NODES];
    size_t count = 0;
    RD_CHECK(build_items(b, list, known, false, terms, &count, err));
    return rd_op_sum(terms, count, out, err);
}

static rd_status build_product(builder *b, const cJSON *list, clue known, rd_op **out,
                               rd_error *err) {
    rd_op *factors[RD_MOST_NODES];
    size_t count = 0;
    RD_CHECK(build_items(b, list, known, true, factors, &count, err));
    return rd_op_product(factors, count, out, err);
}

static rd_status build_stack(builder *b, const cJSON *list, clue known, rd_op **out,
                             rd_error *err) {
    if (known.side == RD_ADJOINT && cJSON_IsArray(list)) {
        if (known.space.rank < 2 || known.space.dim[0] != (size_t)cJSON_GetArraySize(list))
            return refuse(err,
                          "cannot tell how an array of %s divides among the parts; put the shape "
                          "that they take beside it, as in \"domain\": [64, 64]",
                          rd_space_text(&known.space).text);
        known.space = without_axis(known.space, 0);
    }
    rd_op *parts[RD_MOST_NODES];
    size_t count = 0;
    RD_CHECK(build_items(b, list, known, false, parts, &count, err));
    return rd_op_stack(parts, count, out, err);
}

typedef struct {
    const char *name;
    rd_status (*build)(builder *b, const cJSON *operand, clue known, rd_op **out, rd_error *err);
} node_kind;

static const node_kind kinds[] = {
    {"projector", build_projector}, {"identity", build_identity}, {"gradient", build_gradient},
    {"diagonal", build_diagonal},   {"adjoint", build_adjoint},   {"scale", build_scale},
    {"normalize", build_normalize}, {"sum", build_sum},           {"product", build_product},
    {"stack", build_stack},         {"fbp", build_fbp},
};

static rd_status find_kind(const char *name, const node_kind **kind, rd_error *err) {
    for (*kind = kinds; *kind < kinds + RD_COUNT(kinds); ++*kind)
        if (strcmp(name, (*kind)->name) == 0)
            return RD_OK;
    rd_text names = {0};
    for (size_t i = 0; i < RD_COUNT(kinds); i++)
        rd_text_printf(&names, "%s%s", i ? ", " : "", kinds[i].name);
    const rd_status st =
        refuse(err, "there is no operator \"%.64s\"; use one of %s", name, rd_text_string(&names));
    rd_text_free(&names);
    return st;
}

static rd_status read_domain(const cJSON *shape, clue *known, rd_error *err) {
    rd_space space = {.dtype = known->space.dtype};
    const cJSON *size = cJSON_IsArray(shape) ? shape->child : NULL;
    for (; size && space.rank < RD_MAX_RANK && is_whole(size, 1, 0x1p53); size = size->next)
        space.dim[space.rank++] = (size_t)size->valuedouble;
    if (size || space.rank == 0)
        return refuse(err, "\"domain\" must be a shape, such as [64, 64]");
    *known = (clue){RD_FORWARD, space};
    return rd_space_check(&space, err);
}

static rd_status build_anew(builder *b, const cJSON *node, clue known, rd_op **out, rd_error *err) {
    const bool is_object = node && cJSON_IsObject(node) && node->child;
    const cJSON *domain = is_object ? cJSON_GetObjectItemCaseSensitive(node, "domain") : NULL;
    const cJSON *operand = NULL;
    const char *name = cJSON_GetStringValue(node);
    if (is_object && cJSON_GetArraySize(node) == (domain ? 2 : 1)) {
        operand = node->child == domain ? node->child->next : node->child;
        name = operand->string;
    }
    if (!name)
        return refuse(err, "an expression is a name, such as \"projector\", or an object with one "
                           "operator in it, such as {\"adjoint\": \"projector\"}");
    const node_kind *kind = NULL;
    RD_CHECK(find_kind(name, &kind, err));
    if (domain)
        RD_CHECK(read_domain(domain, &known, err));
    return kind->build(b, operand, known, out, err) ? rd_error_within(err, "%s", name) : RD_OK;
}

/* cJSON_Compare takes time exponential in the depth of nested objects. */
static bool same_json(const cJSON *a, const cJSON *b) {
    if (a->type != b->type || (cJSON_IsNumber(a) && a->valuedouble != b->valuedouble) ||
        (cJSON_IsString(a) && strcmp(a->valuestring, b->valuestring) != 0) ||
        cJSON_GetArraySize(a) != cJSON_GetArraySize(b))
        return false;
    for (const cJSON *x = a->child, *y = b->child; x && y; x = x->next, y = y->next) {
        const cJSON *twin = x->string && strcmp(x->string, y->string) != 0
                                ? cJSON_GetObjectItemCaseSensitive(b, x->string)
                                : y;
        if (!twin || !same_json(x, twin))
            return false;
    }
    return true;
}

/* An expression that recurs is the same operator again where that fits. This is how the adjoint in
 * A'A knows the size of the image. */
static rd_status build(builder *b, const cJSON *node, clue known, rd_op **out, rd_error *err) {
    if (++b->visited > RD_MOST_NODES)
        return refuse(err, "an expression may have %d operators at most", RD_MOST_NODES);
    for (size_t i = b->count; node && i-- > 0;) {
        *out = b->built[i].op;
        if (rd_space_equal(side_of(*out, known.side), &known.space) &&
            same_json(node, b->built[i].node))
            return RD_OK;
    }
    RD_CHECK(build_anew(b, node, known, out, err));
    b->built[b->count].node = node;
    b->built[b->count++].op = *out;
    if (!rd_space_equal(side_of(*out, known.side), &known.space))
        return refuse(err, "%s%s takes %s, but it is given %s",
                      known.side == RD_ADJOINT ? "the adjoint of " : "", (*out)->name,
                      rd_space_text(side_of(*out, known.side)).text,
                      rd_space_text(&known.space).text);
    return RD_OK;
}

rd_status rd_expression_build(const cJSON *expression, rd_queue *queue, const rd_space *input,
                              const rd_expression_leaves *leaves, rd_op **out, rd_error *err) {
    builder b = {.queue = queue, .leaves = leaves};
    rd_op *op = NULL;
    const rd_status st = build(&b, expression, (clue){RD_FORWARD, *input}, &op, err);
    if (st == RD_OK)
        *out = rd_op_retain(op);
    else if (st == RD_EINVALID && !err->parameter[0])
        memcpy(err->parameter, "operator", sizeof "operator");
    for (size_t i = 0; i < b.count; i++)
        rd_op_release(b.built[i].op);
    return st;
}
