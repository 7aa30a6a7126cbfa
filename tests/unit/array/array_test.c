#include "operators/array/vector.h"
#include "tests/support/fixtures.h"

#include <math.h>
#include <string.h>

static rd_array *array_of_bytes(rd_space space, const void *bytes) {
    rd_array *array = NULL;
    OK(rd_array_new(test_queue(), &space, "test", &array, ERR));
    OK(rd_array_write(test_keep_array(array), bytes, ERR));
    return array;
}

static unsigned char *random_bytes(const rd_space *space) {
    unsigned char *bytes = test_alloc(rd_space_bytes(space), 1);
    for (size_t i = 0; i < rd_space_bytes(space); i++)
        bytes[i] = (unsigned char)test_between(0, 255);
    return bytes;
}

static unsigned char *bytes_of(const rd_array *array) {
    unsigned char *bytes = test_alloc(rd_space_bytes(&array->space), 1);
    OK(rd_array_read(array, bytes, ERR));
    return bytes;
}

TEST(array, converts_every_stored_type) {
    const struct {
        rd_dtype dtype;
        const void *sample;
        double value;
    } cases[] = {
        {RD_FLOAT64, &(double){-0.375}, -0.375},
        {RD_FLOAT16, &(uint16_t){0xc100}, -2.5},
        {RD_UINT8, &(uint8_t){200}, 200},
        {RD_INT8, &(int8_t){-100}, -100},
        {RD_UINT16, &(uint16_t){40000}, 40000},
        {RD_INT16, &(int16_t){-300}, -300},
        {RD_UINT32, &(uint32_t){1u << 31}, 0x1p31},
        {RD_INT32, &(int32_t){-70000}, -70000},
        {RD_UINT64, &(uint64_t){1ull << 63}, 0x1p63},
        {RD_INT64, &(int64_t){-(1ll << 40)}, -0x1p40},
    };
    enum { COUNT = 37 };
    for (size_t c = 0; c < RD_COUNT(cases); c++) {
        const size_t size = rd_dtype_size(cases[c].dtype);
        char *bytes = test_alloc(COUNT, size);
        for (size_t i = 0; i < COUNT; i += 3)
            memcpy(bytes + i * size, cases[c].sample, size);
        rd_array *to = test_array(rd_space3(RD_FLOAT32, 1, 1, COUNT), NULL);
        OK(rd_array_copy(to, array_of_bytes(rd_space3(cases[c].dtype, 1, 1, COUNT), bytes), ERR));
        const double *values = test_values(to);
        for (size_t i = 0; i < COUNT; i++)
            EXPECT_NEAR(values[i], i % 3 ? 0 : cases[c].value, 0);
    }
}

static const rd_dtype one_of_each_size[] = {RD_UINT8, RD_INT16, RD_FLOAT32, RD_FLOAT64};

TEST(array, permutes_any_shape) {
    for (int trial = 0; trial < 60; trial++) {
        rd_space space = {one_of_each_size[trial % 4], (int)test_between(1, 5), {0}};
        int order[RD_MAX_RANK] = {0};
        for (int i = 0; i < space.rank; i++) {
            space.dim[i] = test_between(1, space.rank < 4 ? 40 : 5);
            const size_t place = test_between(0, (size_t)i);
            order[i] = order[place];
            order[place] = i;
        }
        const unsigned char *bytes = random_bytes(&space);
        rd_array *permuted = NULL;
        OK(rd_array_permute(array_of_bytes(space, bytes), order, &permuted, ERR));
        const unsigned char *moved = bytes_of(test_keep_array(permuted));
        const size_t size = rd_dtype_size(space.dtype);
        for (size_t to = 0; to < rd_space_count(&space); to++) {
            size_t index[RD_MAX_RANK] = {0}, rest = to, from = 0;
            for (int i = space.rank - 1; i >= 0; rest /= space.dim[order[i--]])
                index[order[i]] = rest % space.dim[order[i]];
            for (int i = 0; i < space.rank; i++)
                from = from * space.dim[i] + index[i];
            REQUIRE(memcmp(moved + to * size, bytes + from * size, size) == 0);
        }
    }
}

TEST(array, pasting_a_cut_moves_just_its_box) {
    for (int trial = 0; trial < 80; trial++) {
        const rd_space space = rd_space3(one_of_each_size[trial % 4], 4, 3, 16);
        const size_t size = rd_dtype_size(space.dtype);
        rd_box box = rd_box_whole(&space);
        for (int i = 0; i < 3; i++)
            if (test_between(0, 2)) {
                box.first[i] = test_between(0, space.dim[i] - 1);
                box.count[i] = test_between(1, space.dim[i] - box.first[i]);
            }
        const unsigned char *source = random_bytes(&space);
        unsigned char *expected = random_bytes(&space);
        rd_array *target = array_of_bytes(space, expected), *cut = NULL;
        OK(rd_array_cut(array_of_bytes(space, source), &box, &cut, ERR));
        const unsigned char *dense = bytes_of(test_keep_array(cut));
        OK(rd_array_paste(target, &box, cut, ERR));
        for (size_t line = 0; line < box.count[0] * box.count[1]; line++) {
            const size_t frame = box.first[0] + line / box.count[1];
            const size_t row = box.first[1] + line % box.count[1];
            const size_t at = ((frame * 3 + row) * 16 + box.first[2]) * size;
            EXPECT(memcmp(dense + line * box.count[2] * size, source + at, box.count[2] * size) ==
                   0);
            memcpy(expected + at, source + at, box.count[2] * size);
        }
        EXPECT(memcmp(bytes_of(target), expected, rd_space_bytes(&space)) == 0);
    }
}

TEST(array, refuses_what_does_not_fit) {
    rd_array *array = test_array(rd_space3(RD_FLOAT32, 2, 3, 4), NULL), *out = NULL;
    rd_array *other = test_array(rd_space3(RD_FLOAT64, 2, 3, 5), NULL);
    EXPECT_FAILS(rd_array_cut(array, &(rd_box){{0, 2, 0}, {1, 2, 1}}, &out, ERR), RD_EINVALID,
                 "not inside");
    EXPECT_FAILS(rd_array_permute(array, (const int[]){0, 1, 1}, &out, ERR), RD_EINVALID, "once");
    EXPECT_FAILS(rd_array_copy(array, other, ERR), RD_EINVALID, "2 x 3 x 5 float64");
    EXPECT_FAILS(rd_array_axpby(1, other, 0, array, ERR), RD_EINVALID, "2 x 3 x 4 float32");
}

TEST(array, arithmetic_matches_the_host) {
    const size_t counts[] = {1, 17, 40001};
    for (size_t c = 0; c < 2 * RD_COUNT(counts); c++) {
        const size_t count = counts[c / 2];
        const rd_space space = rd_space3(c % 2 ? RD_FLOAT64 : RD_FLOAT32, 1, 1, count);
        rd_array *x = test_random_array(space), *y = test_array(space, NULL);
        OK(rd_array_fill(y, 3, ERR));
        OK(rd_array_axpby(2, x, -0.5, y, ERR));
        OK(rd_array_multiply(y, x, ERR));
        OK(rd_array_clamp(y, -0.1, 2, ERR));
        const double *xs = test_values(x), *ys = test_values(y);
        double dot = 0, expected = 0, worst = 0;
        for (size_t i = 0; i < count; i++) {
            worst = fmax(worst, fabs(ys[i] - fmin(fmax((2 * xs[i] - 1.5) * xs[i], -0.1), 2)));
            expected += xs[i] * ys[i];
        }
        EXPECT_NEAR(worst, 0, c % 2 ? 1e-15 : 1e-6);
        OK(rd_array_dot(x, y, &dot, ERR));
        EXPECT_NEAR(dot, expected, 1e-12 * fabs(expected));
    }
}

TEST(array, statistics_leave_out_what_is_not_finite) {
    const double values[] = {-3, NAN, -1, INFINITY, -7, -INFINITY};
    rd_statistics found;
    OK(rd_array_statistics(test_array(rd_space3(RD_FLOAT32, 1, 2, 3), values), &found, ERR));
    EXPECT(found.min == -7 && found.max == -1 && found.sum == -11 && found.not_finite == 3);
}
