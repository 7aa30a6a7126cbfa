#include "operators/linop/algebra.h"
#include "operators/linop/inspect.h"
#include "operators/projectors/projector.h"
#include "tests/support/fixtures.h"

#include <math.h>
#include <string.h>

static rd_op *made;

static rd_op *keep_made(rd_status status) {
    OK(status);
    return test_keep_op(made);
}

/* The operator that a constructor makes, given all its arguments but the last two. */
#define MAKE(constructor, ...) keep_made(constructor(__VA_ARGS__, &made, ERR))

static rd_op *projector(rd_dtype dtype) {
    const rd_geometry *geometry = test_geometry("angles=7 bins=11 size=6,19");
    return MAKE(rd_models[0]->create, rd_models[0], test_queue(), geometry, dtype);
}

static const double spacing[] = {2, 0.5, 1};

static rd_op *gradient(rd_space domain, int axes) {
    return MAKE(rd_op_gradient, test_queue(), &domain, axes, spacing + 3 - axes);
}

static void expect_alpha_and_beta(rd_op *op, rd_direction direction) {
    const bool forward = direction == RD_FORWARD;
    const rd_array *in = test_random_array(forward ? op->domain : op->range);
    rd_array *out = test_random_array(forward ? op->range : op->domain);
    const size_t count = rd_space_count(&out->space);
    const double *plain = test_values(test_apply(op, direction, in));
    double *expected = test_values(out);
    for (size_t i = 0; i < count; i++)
        expected[i] = 3 * plain[i] - 0.5 * expected[i];
    OK(rd_op_apply(op, direction, 3, in, -0.5, out, ERR));
    EXPECT_NEAR(test_relative_error(test_values(out), expected, count), 0, 1e-5);
}

TEST(linop, every_combinator_has_its_exact_transpose) {
    for (rd_dtype dtype = RD_FLOAT32; dtype <= RD_FLOAT64; dtype++) {
        rd_op *a = projector(dtype), *back = MAKE(rd_op_adjoint, a);
        rd_op *identity = MAKE(rd_op_identity, test_queue(), &a->domain);
        rd_op *weights = MAKE(rd_op_diagonal, test_random_array(a->range));
        rd_op *slope = gradient(a->domain, 2), *multiple = MAKE(rd_op_scale, -2.5, identity);
        rd_op *normal = MAKE(rd_op_product, (rd_op *[]){back, weights, a}, 3);
        rd_op *ops[10] = {back, identity, weights, slope, multiple, normal};
        ops[6] = MAKE(rd_op_sum, (rd_op *[]){normal, multiple}, 2);
        ops[7] = MAKE(rd_op_stack, (rd_op *[]){a, slope, identity}, 3);
        ops[8] = MAKE(rd_op_stack, (rd_op *[]){normal, identity}, 2);
        ops[9] = gradient(rd_space3(dtype, 3, 5, 33), 3);
        for (size_t i = 0; i < RD_COUNT(ops); i++) {
            const double mismatch = test_adjoint_mismatch(ops[i]);
            EXPECT_THAT(mismatch < (dtype == RD_FLOAT32 ? 1e-6 : 1e-14), "%s: %g", ops[i]->name,
                        mismatch);
            expect_alpha_and_beta(ops[i], RD_FORWARD);
            expect_alpha_and_beta(ops[i], RD_ADJOINT);
        }
    }
}

TEST(linop, the_gradient_takes_forward_differences) {
    const size_t widths[] = {1, 16, 17, 35, 16400};
    for (size_t w = 0; w < RD_COUNT(widths); w++) {
        const rd_space space = rd_space3(RD_FLOAT32, 3, 4, widths[w]);
        const rd_array *image = test_random_array(space);
        rd_op *op = gradient(space, 3);
        const double *f = test_values(image);
        const double *field = test_values(test_apply(op, RD_FORWARD, image));
        const size_t count = rd_space_count(&space), stride[] = {4 * widths[w], widths[w], 1};
        double worst = 0;
        for (int axis = 0; axis < 3; axis++)
            for (size_t i = 0; i < count; i++) {
                const bool last = i / stride[axis] % space.dim[axis] == space.dim[axis] - 1;
                const double step = last ? 0 : f[i + stride[axis]] - f[i];
                worst = fmax(worst, fabs(field[axis * count + i] - step / spacing[axis]));
            }
        EXPECT_NEAR(worst, 0, 1e-6);
        EXPECT_NEAR(test_adjoint_mismatch(op), 0, 1e-7);
    }
}

TEST(linop, a_mismatch_names_both_sides) {
    rd_op *a = projector(RD_FLOAT32), *precise = projector(RD_FLOAT64), *out = NULL;
    EXPECT_FAILS(rd_op_product((rd_op *[]){a, a}, 2, &out, ERR), RD_EINVALID, "1 x 6 x 19 float32");
    EXPECT(strstr(ERR->detail, "7 x 1 x 11 float32"));
    EXPECT_FAILS(rd_op_sum((rd_op *[]){a, precise}, 2, &out, ERR), RD_EINVALID, "19 float32");
    EXPECT(strstr(ERR->detail, "19 float64"));
    rd_array *image = test_random_array(a->domain);
    EXPECT_FAILS(rd_op_apply(a, RD_ADJOINT, 1, image, 0, image, ERR), RD_EINVALID,
                 "takes 7 x 1 x 11 float32, but the array is 1 x 6 x 19");
    rd_op *identity = MAKE(rd_op_identity, test_queue(), &a->domain);
    EXPECT_FAILS(rd_op_apply(identity, RD_FORWARD, 1, image, 0, image, ERR), RD_EINVALID,
                 "own input");
}

TEST(linop, the_norm_estimate_meets_closed_forms) {
    double norm = 0;
    const rd_array *weights = test_array(rd_space3(RD_FLOAT32, 1, 1, 4), (double[]){1, -7, 3, 0});
    OK(rd_op_norm(MAKE(rd_op_diagonal, weights), &norm, ERR));
    EXPECT_NEAR(norm, 7, 1e-3);
    OK(rd_op_norm(gradient(rd_space3(RD_FLOAT32, 1, 1, 12), 1), &norm, ERR));
    EXPECT_NEAR(norm, 2 * cos(M_PI / 24), 2e-3);
}

TEST(linop, exports_its_matrix) {
    rd_op *slope = gradient(rd_space3(RD_FLOAT32, 1, 2, 1), 2);
    rd_text text = {0};
    OK(rd_op_matrix_market(slope, &text, ERR));
    EXPECT(strncmp(text.data, "%%MatrixMarket matrix coordinate real general\n", 46) == 0);
    EXPECT(strstr(text.data, "\n4 2 2\n1 1 -2\n1 2 2\n"));
    OK(rd_op_matrix_market(MAKE(rd_op_adjoint, slope), &text, ERR));
    EXPECT(strstr(text.data, "\n2 4 2\n1 1 -2\n2 1 2\n"));
    EXPECT_FAILS(rd_op_matrix_market(gradient(rd_space3(RD_FLOAT32, 1, 512, 512), 2), &text, ERR),
                 RD_ETOOBIG, "smaller size");
    rd_text_free(&text);
}
