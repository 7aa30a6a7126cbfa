#include "operators/base/file.h"
#include "server/captures/records.h"
#include "server/captures/replay.h"
#include "tests/unit/runtime/support.h"

#include <stdio.h>
#include <string.h>

#define SOURCE(factor)                                                                             \
    "typedef struct { int shift; float gain; } knobs;\n"                                           \
    "kernel void scale(global float *out, global const float *again, global float *none,\n"        \
    "                  local float *tile, float2 pair, knobs k) {\n"                               \
    "    const size_t i = get_global_id(0);\n"                                                     \
    "    tile[get_local_id(0)] = again[i] + i + k.shift + (none ? 9 : 0);\n"                       \
    "    out[i] = tile[get_local_id(0)] * k.gain * pair.y * " factor ";\n"                         \
    "}\n"                                                                                          \
    "kernel void idle(int unused) {}\n"

static void free_capture(void *capture) {
    rd_capture_free(capture);
}

/* Captures `count` calls of scale, each followed by one of idle. */
static rd_capture *capture_calls(const char *words, int count) {
    const struct {
        int shift;
        float gain;
    } knobs = {3, 0.1F};
    const float pair[] = {1, 2};
    rd_capture *capture = NULL;
    rd_buffer *data = test_zeroed_buffer(1024);
    const rd_call scale = {.program = test_program(SOURCE("1")),
                           .kernel = "scale",
                           .global = {128},
                           .local = {16},
                           .offset = {64},
                           RD_ARGS(RD_BUF(data), RD_BUF(data), RD_BUF(NULL), RD_LOCAL(64),
                                   RD_BITS(pair), RD_BITS(knobs))};
    const rd_call idle = {
        .program = scale.program, .kernel = "idle", .global = {1}, RD_ARGS(RD_I32(0))};
    OK(rd_capture_new(test_settings("capture=true %s", words), &capture, ERR));
    rd_queue_set_capture(test_queue(), test_defer(capture, free_capture));
    for (int i = 0; i < count; i++)
        EXPECT(rd_launch(test_queue(), &scale, ERR) == RD_OK &&
               rd_launch(test_queue(), &idle, ERR) == RD_OK);
    rd_queue_set_capture(test_queue(), NULL);
    return capture;
}

TEST(capture, records_every_kind_of_argument) {
    const rd_captured_call *call = rd_capture_call(capture_calls("", 1), 0);
    REQUIRE(call && call->arg_count == 6);
    const rd_captured_arg *args = call->args;
    EXPECT(call->rank == 1 && call->global[0] == 128 && call->local[0] == 16 &&
           call->offset[0] == 64);
    EXPECT(((float *)args[0].before)[70] == 0);
    EXPECT_NEAR(((float *)args[0].after)[70], 14.6, 1e-5);
    EXPECT(args[1].same_as == 0 && !args[2].before && args[3].size == 64);
    EXPECT(strcmp(args[4].declared.type, "float2") == 0 && ((float *)args[4].before)[1] == 2);
    EXPECT(strcmp(args[5].declared.name, "k") == 0 && ((float *)args[5].before)[1] == 0.1F);
}

TEST(capture, filters_by_kernel_and_number) {
    const rd_capture *capture = capture_calls("capture_kernel=sc?l capture_calls=1,4:6,9:", 11);
    const size_t expected[] = {1, 4, 5, 9, 10};
    for (size_t i = 0; i < RD_COUNT(expected); i++) {
        const rd_captured_call *call = rd_capture_call(capture, i);
        EXPECT(call && call->number == expected[i] && strcmp(call->kernel, "scale") == 0);
    }
    EXPECT(!rd_capture_call(capture, RD_COUNT(expected)));
    EXPECT(rd_capture_get_totals(capture).seen == 22);
    rd_capture *refused = NULL;
    EXPECT_FAILS(rd_capture_new(test_settings("capture_calls=5:2"), &refused, ERR), RD_EINVALID,
                 "0,5");
}

TEST(capture, names_what_exceeds_its_limit) {
    const rd_capture *capture = capture_calls("capture_kernel=scale capture_limit=4096", 3);
    const rd_skipped_call *skipped = rd_capture_skipped(capture, 0);
    EXPECT(rd_capture_call(capture, 0) && !rd_capture_call(capture, 1));
    EXPECT(skipped && skipped->number == 1 && skipped->argument == 0 &&
           strstr(skipped->reason, "capture_limit"));
    EXPECT(rd_capture_get_totals(capture).skipped == 2 &&
           rd_capture_get_totals(capture).bytes <= 4096);
}

TEST(capture, replays_and_catches_a_change) {
    static const char changed[] = SOURCE("1.001f");
    const char *folder = test_folder();
    char call[4096];
    char edited[4096];
    snprintf(call, sizeof call, "%s/2.json", folder);
    snprintf(edited, sizeof edited, "%s/edited.cl", folder);
    OK(rd_capture_save(capture_calls("", 2), folder, ERR));
    OK(rd_file_write(edited, changed, strlen(changed), false, ERR));
    const char *const added[][2] = {
        {"cache_dir", folder}, {"source", edited}, {"tolerance", "0.01"}};
    const bool expected[] = {true, false, true};
    rd_settings settings = {0};
    for (size_t i = 0; i < RD_COUNT(added); i++) {
        bool matches = false;
        OK(rd_settings_set(&settings, added[i][0], added[i][1], ERR));
        OK(rd_replay(call, &settings, &matches, ERR));
        EXPECT(matches == expected[i]);
    }
    rd_settings_free(&settings);
}

TEST(capture, the_store_keeps_the_newest_within_its_bound) {
    rd_capture *capture = capture_calls("", 1);
    rd_records *records = NULL;
    rd_text body = {0};
    const char *type = NULL;
    char ids[2][RD_RECORD_ID_SIZE];
    OK(rd_records_new(1, &records, ERR));
    for (int i = 0; i < 2; i++)
        OK(rd_records_add_capture(records, capture, ids[i], ERR));
    EXPECT_FAILS(rd_records_get(records, ids[0], NULL, &body, &type, ERR), RD_ENOTFOUND, "latest");
    EXPECT_FAILS(rd_records_get(records, ids[1], "2.c", &body, &type, ERR), RD_ENOTFOUND, "N.c");
    EXPECT_FAILS(rd_records_get(records, ids[1], "0.f90", &body, &type, ERR), RD_ENOTFOUND, "N.c");
    EXPECT(rd_records_get(records, ids[1], "0.py", &body, &type, ERR) == RD_OK);
    EXPECT(strstr(rd_text_string(&body), "KERNEL = (b\"scale\")") != NULL);
    rd_text_free(&body);
    rd_records_free(records);
}
