#include "operators/base/file.h"
#include "operators/base/hash.h"
#include "operators/base/parallel.h"
#include "operators/base/space.h"
#include "tests/support/fixtures.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    int count, loud, colour;
    double gain;
    size_t memory;
    rd_numbers list;
} options;

static const char *const colours[] = {"red", "green", NULL};
static const rd_param params[] = {{RD_INT(options, count), .fallback = "3", RD_RANGE(1, 9)},
                                  {RD_FLAG(options, loud)},
                                  {RD_CHOICE(options, colour, colours)},
                                  {RD_DOUBLE(options, gain), .keyword = "auto"},
                                  {RD_BYTES(options, memory)},
                                  {RD_NUMBERS(options, list)},
                                  {0}};
static const rd_param_group group = {"test", params, sizeof(options)};

TEST(base, parameters_take_defaults_and_values) {
    options o;
    OK(rd_params_read(
        &group, test_settings("colour=GREEN gain=auto memory=1.5KiB list=[[1,2],[3]]"), &o, ERR));
    EXPECT(o.count == 3 && o.loud == RD_UNSET && o.colour == 1 && isnan(o.gain));
    EXPECT(o.memory == 1536 && o.list.count == 3 && o.list.values[2] == 3);
    rd_params_free(&group, &o);
}

TEST(base, bad_parameters_are_named) {
    static const char *const cases[][2] = {{"count=10", "between 1 and 9"},
                                           {"count=2.5", "whole number"},
                                           {"gain=1e999", "a number or auto"},
                                           {"gain=1,5", "decimal point"},
                                           {"loud=maybe", "true or false"},
                                           {"colour=blue", "one of red, green"},
                                           {"memory=-1", "512M"},
                                           {"list=1,,2", "item 2"},
                                           {"list=1,nan", "item 2"}};
    for (size_t i = 0; i < RD_COUNT(cases); i++) {
        EXPECT_FAILS(rd_params_check(&group, test_settings("%s", cases[i][0]), ERR), RD_EINVALID,
                     cases[i][1]);
        EXPECT(strncmp(ERR->parameter, cases[i][0], strcspn(cases[i][0], "=")) == 0);
    }
}

TEST(base, numbers_read_back_exactly) {
    for (int i = 0; i < 1000; i++) {
        const double value = test_uniform(-1, 1) * pow(10, test_uniform(-30, 30));
        rd_text text = {0};
        rd_text_number(&text, value);
        EXPECT(strtod(rd_text_string(&text), NULL) == value);
        rd_text_free(&text);
    }
}

TEST(base, sha256_matches_the_standard_example) {
    rd_hash hash;
    rd_hash_init(&hash);
    rd_hash_bytes(&hash, "abc", 3);
    EXPECT(strcmp(rd_hash_finish(&hash).hex,
                  "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad") == 0);
}

TEST(base, a_shape_that_overflows_is_refused) {
    const rd_space huge = rd_space3(RD_UINT8, 1UL << 30, 1UL << 30, 1UL << 30);
    EXPECT_FAILS(rd_space_check(&huge, ERR), RD_ETOOBIG, "too large");
}

TEST(base, a_file_is_replaced_whole) {
    char path[256];
    snprintf(path, sizeof path, "%s/file", test_folder());
    rd_text contents = {0};
    OK(rd_file_write(path, "first", 5, true, ERR));
    OK(rd_file_write(path, "2nd", 3, false, ERR));
    OK(rd_file_read(path, 100, &contents, ERR));
    EXPECT(strcmp(rd_text_string(&contents), "2nd") == 0);
    EXPECT_FAILS(rd_file_read(path, 2, &contents, ERR), RD_ETOOBIG, "larger than");
    rd_text_free(&contents);
}

static rd_status mark(void *context, size_t item, rd_error *err) {
    ((int *)context)[item]++;
    return item == 60 ? rd_fail(err, RD_EINVALID, NULL, "item 60") : RD_OK;
}

TEST(base, parallel_work_runs_each_item_once_and_reports_a_failure) {
    int marks[100] = {0};
    OK(rd_parallel_for(50, 4, mark, marks, ERR));
    for (size_t i = 0; i < RD_COUNT(marks); i++)
        EXPECT(marks[i] == (i < 50));
    EXPECT_FAILS(rd_parallel_for(100, 4, mark, marks, ERR), RD_EINVALID, "item 60");
}

static bool prints_as_printf_does(double value) {
    char expected[32];
    for (int precision = 15; precision <= 17; precision++) {
        snprintf(expected, sizeof expected, "%.*g", precision, value);
        if (strtod(expected, NULL) == value)
            break;
    }
    rd_text text = {0};
    rd_text_number(&text, value);
    const bool same = strcmp(rd_text_string(&text), expected) == 0;
    rd_text_free(&text);
    return same;
}

TEST(base, numbers_have_the_digits_that_printf_gives) {
    uint64_t state = 1;
    for (int i = 0; i < 20000; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        const double decade = pow(10, i % 17 - 6);
        const double any = (double)(int64_t)state * 0x1p-63 * decade;
        const double values[] = {any,
                                 (float)any,
                                 i * 0.12,
                                 i * 180.0 / 2048,
                                 decade,
                                 nextafter(decade, 0),
                                 nextafter(decade, INFINITY),
                                 ldexp(1, i % 50 - 20)};
        for (size_t k = 0; k < RD_COUNT(values); k++)
            if (!prints_as_printf_does(values[k]))
                EXPECT_THAT(false, "%a", values[k]);
    }
    EXPECT(prints_as_printf_does(0) && prints_as_printf_does(-1e300));
}
