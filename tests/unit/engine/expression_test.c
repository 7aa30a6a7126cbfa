#include "operators/engine/works/expression.h"

#include "operators/projectors/projector.h"
#include "tests/support/fixtures.h"

#include <string.h>

/* Like the service's, this one guesses the image's size from the bins. */
static rd_status make_projector(void *context, bool is_fbp, const cJSON *options,
                                rd_direction direction, const rd_space *known, rd_op **out,
                                rd_error *err) {
    (void)context, (void)options;
    (void)is_fbp;
    const size_t side = known->dim[known->rank - 1];
    const rd_geometry *geometry = test_geometry("angles=5 bins=%zu size=%zu",
                                                direction == RD_FORWARD ? side + 3 : side, side);
    return rd_models[0]->create(rd_models[0], test_queue(), geometry, known->dtype, out, err);
}

static rd_status make_array(void *context, const cJSON *value, rd_space *space, rd_array **out,
                            rd_error *err) {
    (void)context, (void)value;
    *space = (rd_space){RD_FLOAT32, 2, {2, 2}};
    RD_CHECK(rd_array_new(test_queue(), space, "test", out, err));
    return rd_array_write(*out, (const float[]){1, 2, 3, 4}, err);
}

/* The text has ' for ". */
static rd_status build(const char *text, rd_space input, rd_op **out) {
    char *json = test_alloc(strlen(text) + 1, 1);
    for (size_t i = 0; text[i]; i++)
        json[i] = text[i] == '\'' ? '"' : text[i];
    cJSON *expression = cJSON_Parse(json);
    REQUIRE(expression);
    const rd_expression_leaves leaves = {.projector = make_projector, .array = make_array};
    const rd_status st = rd_expression_build(expression, test_queue(), &input, &leaves, out, ERR);
    cJSON_Delete(expression);
    if (st == RD_OK)
        test_keep_op(*out);
    return st;
}

static const rd_space square = {RD_FLOAT32, 2, {2, 2}};

TEST(expression, gives_the_values_worked_out_by_hand) {
    const struct {
        const char *text;
        double values[8];
    } cases[] = {
        {"{'sum': ['identity', {'scale': [2, {'diagonal': 'w'}]}]}", {3, 10, 28, 72}},
        {"{'product': [{'gradient': {'axes': 1, 'spacing': 0.5}}, {'diagonal': 'w'}]}", {6, 0, 40}},
        {"{'product': [{'adjoint': 'gradient'}, 'gradient']}", {-4, -5, -1, 10}},
        {"{'stack': ['identity', {'normalize': {'diagonal': 'w'}}]}", {1, 2, 4, 8, .25, 1, 3, 8}},
    };
    for (size_t c = 0; c < RD_COUNT(cases); c++) {
        rd_op *op = NULL;
        OK(build(cases[c].text, square, &op));
        const rd_array *image = test_array(square, (double[]){1, 2, 4, 8});
        const double *values = test_values(test_apply(op, RD_FORWARD, image));
        for (size_t i = 0; i < rd_space_count(&op->range); i++)
            EXPECT_NEAR(values[i], cases[c].values[i], 1e-3);
    }
}

TEST(expression, infers_shapes) {
    const struct {
        const char *text;
        rd_space input;
        const char *range;
    } cases[] = {
        {"'projector'", square, "5 x 5 float32"},
        {"{'adjoint': 'projector'}", {RD_FLOAT32, 2, {5, 7}}, "7 x 7 float32"},
        {"{'product': [{'adjoint': 'projector'}, 'projector']}", square, "2 x 2 float32"},
        {"{'stack': ['projector', 'gradient']}", square, "33 float32"},
        {"{'product': [{'adjoint': {'stack': ['projector', 'gradient']}},"
         " {'stack': ['projector', 'gradient']}]}",
         square, "2 x 2 float32"},
        {"{'adjoint': {'stack': ['projector', 'gradient'], 'domain': [2, 2]}}",
         {RD_FLOAT32, 1, {33}},
         "2 x 2 float32"},
        {"{'adjoint': {'stack': ['identity', 'identity']}}", square, "2 float32"},
    };
    for (size_t c = 0; c < RD_COUNT(cases); c++) {
        rd_op *op = NULL;
        OK(build(cases[c].text, cases[c].input, &op));
        EXPECT_THAT(strcmp(rd_space_text(&op->range).text, cases[c].range) == 0, "%s gives %s",
                    cases[c].text, rd_space_text(&op->range).text);
        EXPECT(test_adjoint_mismatch(op) < 1e-6);
    }
}

TEST(expression, says_what_is_wrong_and_where) {
    const char *const cases[][2] = {
        {"3", "an expression is a name"},
        {"{}", "an expression is a name"},
        {"'adjoint'", "an expression is a name"},
        {"'diagonal'", "needs its weights"},
        {"{'sum': ['identity', 'radon']}", "sum: item 1: there is no operator \"radon\""},
        {"{'sum': []}", "a list of 1 to"},
        {"{'scale': [1e999, 'identity']}", "[NUMBER, EXPRESSION]"},
        {"{'sum': ['identity', 'gradient']}",
         "2 x 2 float32, but item 1 (the gradient) gives 2 x 2 x 2"},
        {"{'product': [{'diagonal': 'w'}, 'projector']}",
         "2 x 2 float32, but they multiply an array of 5 x 5"},
        {"{'gradient': {'axes': 3}}", "no gradient along 3 axes"},
        {"{'gradient': {'spacing': [1, 0]}}", "positive number"},
        {"{'gradient': {'step': 1}}", "no option \"step\""},
        {"{'identity': {}, 'domain': [3]}", "takes 3 float32, but it is given 2 x 2"},
        {"{'identity': {}, 'domain': [1.5]}", "must be a shape"},
        {"{'adjoint': {'stack': ['identity']}}", "\"domain\""},
        {"{'normalize': {'scale': [0, 'identity']}}", "is zero"},
    };
    for (size_t c = 0; c < RD_COUNT(cases); c++) {
        rd_op *op = NULL;
        EXPECT_FAILS(build(cases[c][0], square, &op), RD_EINVALID, cases[c][1]);
        EXPECT(strcmp(ERR->parameter, "operator") == 0);
    }
}
