/* What holds for every model, in every kind of geometry, with the kernels that the device picks. */
#include "operators/projectors/projector.h"
#include "tests/support/fixtures.h"

#include <string.h>

#define DETECTOR "angles=17 bins=53 center=24.2 pixel_size=0.7 detector_spacing=1.3"
#define SOURCE "source_origin=60 source_detector=110"

static const char *const scans[] = {
    "type=parallel size=3,31,40 " DETECTOR,
    "type=fan size=3,31,40 " DETECTOR " " SOURCE,
    "type=cone size=7,15,20 rows=9 " DETECTOR " " SOURCE,
};

static rd_op *create(const rd_model *model, const rd_geometry *g, rd_dtype dtype) {
    rd_op *op = NULL;
    OK(model->create(model, test_queue(), g, dtype, &op, ERR));
    return test_keep_op(op);
}

static void for_each_projector(void (*law)(const rd_model *, const rd_geometry *)) {
    for (const rd_model *const *model = rd_models; *model; model++)
        for (size_t i = 0; i < RD_COUNT(scans); i++)
            law(*model, test_geometry("%s", scans[i]));
}

static void is_matched(const rd_model *model, const rd_geometry *g) {
    EXPECT_NEAR(test_adjoint_mismatch(create(model, g, RD_FLOAT32)), 0, 1e-5);
    if (test_has_float64())
        EXPECT_NEAR(test_adjoint_mismatch(create(model, g, RD_FLOAT64)), 0, 1e-12);
}

TEST(projector_laws, the_adjoint_is_the_transpose) {
    for_each_projector(is_matched);
}

static void scales_and_repeats(const rd_model *model, const rd_geometry *g) {
    rd_op *op = create(model, g, RD_FLOAT32);
    for (rd_direction direction = RD_FORWARD; direction <= RD_ADJOINT; direction++) {
        const rd_array *in = test_random_array(direction == RD_FORWARD ? op->domain : op->range);
        rd_array *out = test_random_array(direction == RD_FORWARD ? op->range : op->domain);
        const size_t count = rd_space_count(&out->space);
        const double *once = test_values(test_apply(op, direction, in));
        const double *again = test_values(test_apply(op, direction, in));
        EXPECT(test_relative_error(again, once, count) == 0);
        double *expected = test_values(out);
        for (size_t i = 0; i < count; i++)
            expected[i] = -0.3 * once[i] + 2 * expected[i];
        OK(rd_op_apply(op, direction, -0.3, in, 2, out, ERR));
        EXPECT_NEAR(test_relative_error(test_values(out), expected, count), 0, 1e-6);
    }
}

TEST(projector_laws, results_scale_add_and_repeat) {
    for_each_projector(scales_and_repeats);
}

static void splits_into_subsets(const rd_model *model, const rd_geometry *g) {
    enum { PARTS = 5 };
    rd_op *op = create(model, g, RD_FLOAT32);
    const rd_array *x = test_random_array(op->domain);
    const rd_array *whole = test_apply(op, RD_FORWARD, x);
    const double *expected = test_values(whole);
    const size_t frame = g->rows * g->bins;
    rd_array *sum = test_array(op->domain, NULL);
    for (size_t index = 0; index < PARTS; index++) {
        rd_op *part = NULL;
        OK(op->vtable->subset(op, index, PARTS, &part, ERR));
        const rd_array *y = test_apply(test_keep_op(part), RD_FORWARD, x);
        const double *actual = test_values(y);
        for (size_t view = index; view < g->views; view += PARTS, actual += frame)
            EXPECT_NEAR(test_relative_error(actual, expected + view * frame, frame), 0, 1e-5);
        OK(rd_op_apply(part, RD_ADJOINT, 1, y, index > 0, sum, ERR));
    }
    EXPECT_NEAR(test_relative_error(test_values(sum),
                                    test_values(test_apply(op, RD_ADJOINT, whole)),
                                    rd_space_count(&op->domain)),
                0, 1e-5);
}

TEST(projector_laws, subsets_are_rows_of_the_whole) {
    for_each_projector(splits_into_subsets);
}

static void keeps_slices_apart(const rd_model *model, const rd_geometry *g) {
    if (!g->planar)
        return;
    rd_geometry *slab = NULL;
    size_t first_row = 0;
    OK(rd_geometry_slab(g, 1, 1, &first_row, &slab, ERR));
    rd_op *single = create(model, slab, RD_FLOAT32);
    rd_geometry_free(slab);
    rd_op *stack = create(model, g, RD_FLOAT32);
    const size_t pixels = g->height * g->width;
    const rd_array *x = test_random_array(stack->domain);
    const rd_array *y = test_apply(stack, RD_FORWARD, x);
    const rd_array *alone =
        test_apply(single, RD_FORWARD, test_array(single->domain, test_values(x) + pixels));
    const double *rows = test_values(y) + first_row * g->bins;
    const double *expected = test_values(alone);
    for (size_t view = 0; view < g->views; view++, rows += g->rows * g->bins, expected += g->bins)
        EXPECT_NEAR(test_relative_error(rows, expected, g->bins), 0, 1e-5);
    EXPECT_NEAR(test_relative_error(test_values(test_apply(stack, RD_ADJOINT, y)) + pixels,
                                    test_values(test_apply(single, RD_ADJOINT, alone)), pixels),
                0, 1e-5);
}

TEST(projector_laws, a_slice_is_the_same_alone_and_in_a_stack) {
    for_each_projector(keeps_slices_apart);
}

TEST(projector_laws, models_are_found_by_name) {
    EXPECT(strcmp(rd_models[0]->name, "joseph") == 0);
    for (const rd_model *const *model = rd_models; *model; model++)
        EXPECT(rd_model_find((*model)->name) == *model);
    EXPECT(rd_model_find("strip") == NULL);
}
