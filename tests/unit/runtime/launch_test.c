#include "tests/unit/runtime/support.h"

#include "operators/runtime/profile.h"

#include <stdio.h>
#include <string.h>

static const char grid_source[] =
    "#include \"kernels/include/prelude.h\"\n"
    "kernel void number(global int *out, global const ulong *n, int rank) {\n"
    "    ulong at = 0;\n"
    "    for (int d = rank - 1; d >= 0; d--) {\n"
    "        const ulong id = get_global_id(d) - get_global_offset(d);\n"
    "        if (id >= n[d]) return;\n"
    "        if (d < 3 && (id != get_group_id(d) * get_local_size(d) + get_local_id(d) ||\n"
    "            get_global_size(d) != get_num_groups(d) * get_local_size(d))) return;\n"
    "        at = at * n[d] + id;\n"
    "    }\n"
    "    out[at] += at + 1 + get_global_offset(0);\n"
    "}\n"
    "kernel void count(global int *out) {\n"
    "    if (!RD_IS_PADDING) atomic_inc(out);\n"
    "    out[1] = get_global_size(0);\n"
    "}\n";

static void expect_each_item_once(rd_call call) {
    uint64_t extents[RD_MAX_LAUNCH_RANK] = {0};
    size_t count = 1;
    size_t wrong = 0;
    int rank = 0;
    for (; rank < RD_MAX_LAUNCH_RANK && (call.global[rank] || call.groups[rank]); rank++)
        count *= extents[rank] = call.global[rank] + call.groups[rank] * call.local[rank % 3];
    rd_buffer *out = test_zeroed_buffer(count * sizeof(int));
    rd_buffer *sizes = test_zeroed_buffer(sizeof extents);
    OK(rd_buffer_write(test_queue(), sizes, 0, sizeof extents, extents, ERR));
    call.program = test_program(grid_source);
    call.kernel = "number";
    call.args = (const rd_arg[]){RD_BUF(out), RD_BUF(sizes), RD_I32(rank)};
    call.arg_count = 3;
    OK(rd_launch(test_queue(), &call, ERR));
    const int *values = test_buffer_contents(out);
    for (size_t i = 0; i < count; i++)
        wrong += (size_t)values[i] != i + 1 + call.offset[0];
    EXPECT_THAT(wrong == 0, "%zu of %zu items are wrong in rank %d", wrong, count, rank);
}

TEST(launch, covers_any_grid_once) {
    for (int i = 0; i < 20; i++)
        expect_each_item_once(
            (rd_call){.global = {test_between(1, 300), test_between(0, 40), test_between(0, 5)}});
    expect_each_item_once((rd_call){.global = {37, 5}, .local = {8, 2}, .offset = {11, 3}});
    expect_each_item_once((rd_call){.groups = {3, 5}, .local = {8, 2}});
}

TEST(launch, takes_more_than_three_dimensions) {
    expect_each_item_once((rd_call){.global = {5, 3, 7, 2, 3, 4}, .offset = {9}});
}

TEST(launch, passes_the_grid_limits) {
    expect_each_item_once((rd_call){.global = {3, 2, 70001}, .local = {4, 1, 1}});
}

TEST(launch, an_exact_grid_has_its_own_size) {
    const size_t locals[] = {0, 16};
    for (size_t i = 0; i < RD_COUNT(locals); i++) {
        rd_buffer *out = test_zeroed_buffer(2 * sizeof(int));
        const rd_call call = {.program = test_program(grid_source),
                              .kernel = "count",
                              .global = {1003, 3},
                              .local = {locals[i]},
                              .exact = true,
                              RD_ARGS(RD_BUF(out))};
        OK(rd_launch(test_queue(), &call, ERR));
        const int *values = test_buffer_contents(out);
        EXPECT(values[0] == 3009 && values[1] == 1003);
    }
}

TEST(launch, rebuilds_with_a_smaller_group_until_it_fits) {
    char source[512];
    const size_t per_item = rd_queue_info(test_queue())->local_memory_bytes / sizeof(int) / 40;
    snprintf(source, sizeof source,
             "#include \"kernels/include/prelude.h\"\n"
             "kernel void tile(global int *out) {\n"
             "    local int cells[RD_LOCAL_0 * %zu];\n"
             "    cells[get_local_id(0) * out[1]] = RD_LOCAL_0;\n"
             "    barrier(CLK_LOCAL_MEM_FENCE);\n"
             "    out[0] = cells[out[1]] * 1000 + get_local_size(0);\n"
             "}\n",
             per_item);
    rd_buffer *out = test_zeroed_buffer(2 * sizeof(int));
    const rd_call call = {.program = test_program(source),
                          .kernel = "tile",
                          .groups = {1},
                          .local = {128},
                          .fit_local = true,
                          RD_ARGS(RD_BUF(out))};
    if (strncmp(rd_queue_info(test_queue())->driver, "6.", 2) == 0) {
        test_skip("fitting a group", "PoCL 6 does not tell a kernel's local memory");
        return;
    }
    OK(rd_launch(test_queue(), &call, ERR));
    EXPECT(*(const int *)test_buffer_contents(out) == 32032);
}

TEST(launch, names_what_is_wrong_with_a_call) {
    rd_buffer *out = test_zeroed_buffer(2 * sizeof(int));
    rd_call call = {.program = test_program(grid_source), .kernel = "absent", .global = {1}};
    EXPECT_FAILS(rd_launch(test_queue(), &call, ERR), RD_EINVALID, "no kernel named 'absent'");
    call.kernel = "number";
    EXPECT_FAILS(rd_launch(test_queue(), &call, ERR), RD_EINVALID, "declares 3 arguments");
    call.args = (const rd_arg[]){RD_BUF(out), RD_BUF(out), RD_U64(1)};
    call.arg_count = 3;
    EXPECT_FAILS(rd_launch(test_queue(), &call, ERR), RD_EINVALID, "argument 2");
    call.local[0] = 60000;
    EXPECT_FAILS(rd_launch(test_queue(), &call, ERR), RD_EINVALID, "too large");
}

TEST(launch, a_profile_counts_every_call) {
    rd_profile *profile = NULL;
    rd_buffer *out = test_zeroed_buffer(2 * sizeof(int));
    const rd_call call = {.program = test_program(grid_source),
                          .kernel = "count",
                          .groups = {1},
                          RD_ARGS(RD_BUF(out))};
    OK(rd_profile_new(true, &profile, ERR));
    rd_queue_set_profile(test_queue(), profile);
    for (int i = 0; i < 700; i++)
        EXPECT(rd_launch(test_queue(), &call, ERR) == RD_OK);
    rd_queue_set_profile(test_queue(), NULL);
    const rd_timing_total *total = rd_profile_total(profile, 0);
    EXPECT(total && strcmp(total->name, "count") == 0 && total->calls == 700);
    EXPECT(rd_profile_timing(profile, 699) && !rd_profile_timing(profile, 700));
    EXPECT(rd_profile_seconds(profile, RD_PHASE_KERNELS) > 0);
    EXPECT(rd_profile_seconds(profile, RD_PHASE_UPLOAD) == 0);
    rd_profile_free(profile);
}
