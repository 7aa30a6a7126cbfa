#include "tests/unit/runtime/support.h"

#include "operators/base/file.h"
#include "operators/base/parallel.h"
#include "operators/runtime/compiled.h"

#include <glob.h>
#include <stdio.h>
#include <string.h>

static const rd_source_file answer = {"answer.cl",
                                      "kernel void run(global float *out) { *out = 42; }"};

static float result_of(const rd_recipe *recipe) {
    rd_program *program = NULL;
    rd_buffer *out = test_zeroed_buffer(sizeof(float));
    OK(rd_program_build(test_queue(), recipe, &program, ERR));
    const rd_call call = {.program = test_keep_program(program),
                          .kernel = "run",
                          .global = {1},
                          RD_ARGS(RD_BUF(out))};
    OK(rd_launch(test_queue(), &call, ERR));
    return *(const float *)test_buffer_contents(out);
}

static rd_status build_answer(void *device, size_t item, rd_error *err) {
    rd_queue *queue = NULL;
    rd_program *program = NULL;
    (void)item;
    RD_CHECK(rd_queue_open(device, &queue, err));
    const rd_status st =
        rd_program_build(queue, &(rd_recipe){.sources = &answer, .source_count = 1}, &program, err);
    rd_program_release(program);
    rd_queue_close(queue);
    return st;
}

/* Starts afresh on the folder, and has four threads ask for one program. */
static rd_program_counts counts_after_restart(const char *folder) {
    rd_runtime *runtime = NULL;
    OK(rd_runtime_open(&(rd_runtime_options){folder, .devices = getenv("RADOND_DEVICE")}, &runtime,
                       ERR));
    EXPECT(rd_parallel_for(4, 4, build_answer, rd_runtime_device(runtime, 0), ERR) == RD_OK);
    const rd_program_counts counts = rd_runtime_programs(runtime, NULL, NULL);
    rd_runtime_close(runtime);
    EXPECT(counts.memory_hits == 3 && counts.builds + counts.disk_hits == 1);
    return counts;
}

static const char *only_match(const char *folder, const char *name) {
    char *path = test_alloc(4096, 1);
    glob_t found;
    snprintf(path, 4096, "%s/*/%s", folder, name);
    REQUIRE(glob(path, 0, NULL, &found) == 0);
    EXPECT(found.gl_pathc == 1);
    snprintf(path, 4096, "%s", found.gl_pathv[0]);
    globfree(&found);
    return path;
}

TEST(program, is_built_once_and_again_only_when_its_entry_is_damaged) {
    const char *folder = test_folder();
    EXPECT(counts_after_restart(folder).builds == 1);
    EXPECT(counts_after_restart(folder).builds == 0);
    const char *path = only_match(folder, "*");
    for (int damage = 0; damage < 3; damage++) {
        rd_text entry = {0};
        OK(rd_file_read(path, SIZE_MAX, &entry, ERR));
        const size_t sizes[] = {entry.size, entry.size / 2, 0};
        entry.data[entry.size - 9] ^= 1;
        OK(rd_file_write(path, entry.data, sizes[damage], false, ERR));
        rd_text_free(&entry);
        EXPECT(counts_after_restart(folder).builds == 1);
    }
    EXPECT(counts_after_restart(folder).builds == 0);
}

TEST(program, needs_no_writable_cache) {
    EXPECT(counts_after_restart("/dev/null/cache").builds == 1);
}

TEST(program, changes_with_its_headers_options_and_constants) {
    rd_source_file header = {"sub/value.h", "#pragma once\nconstant int base = 1;\n"};
    double table[] = {0.25, 0.5};
    rd_recipe recipe = {
        .sources =
            &(rd_source_file){
                "sub/main.cl",
                "#include \"value.h\"\n#include \"sub/value.h\"\n"
                "kernel void run(global float *out) { *out = base + MORE + table[1]; }"},
        .source_count = 1,
        .headers = &header,
        .header_count = 1,
        .options = "-DMORE=10",
        .constants = &(rd_constant){"table", RD_FLOAT32, table, 2},
        .constant_count = 1};
    EXPECT(result_of(&recipe) == 11.5F);
    header.text = "#pragma once\nconstant int base = 2;\n";
    EXPECT(result_of(&recipe) == 12.5F);
    recipe.options = "-DMORE=20";
    EXPECT(result_of(&recipe) == 22.5F);
    table[1] = 0.75;
    EXPECT(result_of(&recipe) == 22.75F);
}

TEST(program, links_parts_with_named_headers) {
    const rd_source_file sources[] = {
        {"main.cl",
         "#include \"lib/twice.h\"\nkernel void run(global float *out) { *out = twice(N); }"},
        {"twice.cl", "#include \"lib/twice.h\"\nfloat twice(float x) { return 2 * x; }"}};
    rd_recipe recipe = {.sources = sources,
                        .source_count = 2,
                        .headers = &(rd_source_file){"lib/twice.h", "float twice(float x);"},
                        .header_count = 1,
                        .options = "-DN=4",
                        .link_options = ""};
    rd_program *program = NULL;
    EXPECT(result_of(&recipe) == 8);
    recipe.link_options = "-no-such-option";
    EXPECT_FAILS(rd_program_build(test_queue(), &recipe, &program, ERR), RD_EINVALID,
                 "-no-such-option");
}

TEST(program, fast_math_reaches_the_compiler) {
    rd_recipe recipe = {.sources =
                            &(rd_source_file){"fast.cl",
                                              "kernel void run(global float *out) {\n"
                                              "#ifdef __FAST_RELAXED_MATH__\n*out = 1;\n#endif\n}"},
                        .source_count = 1};
    EXPECT(result_of(&recipe) == 0);
    recipe.fast_math = true;
    EXPECT(result_of(&recipe) == 1);
}

TEST(program, can_bypass_the_cache_and_keep_its_files) {
    const rd_recipe recipe = {
        .sources = &answer, .source_count = 1, .bypass_cache = true, .keep_dir = test_folder()};
    const uint64_t before = rd_runtime_programs(test_runtime(), NULL, NULL).builds;
    EXPECT(result_of(&recipe) == 42 && result_of(&recipe) == 42);
    EXPECT(rd_runtime_programs(test_runtime(), NULL, NULL).builds == before + 2);
    rd_text kept = {0};
    only_match(recipe.keep_dir, "program.bin");
    OK(rd_file_read(only_match(recipe.keep_dir, "answer.cl"), SIZE_MAX, &kept, ERR));
    EXPECT(strstr(kept.data, answer.text) != NULL);
    rd_text_free(&kept);
}

TEST(program, errors_name_the_authors_files_and_lines) {
    const rd_recipe recipe = {
        .sources =
            &(rd_source_file){"mine.cl", "#include \"part.h\"\n#if 0\n#include \"part.h\"\n#endif\n"
                                         "kernel void run(void) { second_fault; }\n"},
        .source_count = 1,
        .headers = &(rd_source_file){"part.h", "\n\nvoid f(void) { first_fault; }\n"},
        .header_count = 1,
        .preamble = "#define A 1\n#define B 2\n"};
    rd_program *program = NULL;
    EXPECT_FAILS(rd_program_build(test_queue(), &recipe, &program, ERR), RD_EINVALID, "part.h:3:");
    EXPECT_THAT(strstr(ERR->detail, "mine.cl:5:") != NULL, "%s", ERR->detail);
}

TEST(program, a_log_that_ignores_line_marks_is_corrected) {
    const char *pasted = "#define A\n#line 1 \"mine.cl\"\n#line 1 \"part.h\"\n\nfault\n"
                         "#line 2 \"mine.cl\"\nfault\n";
    rd_text log = {0};
    rd_build_log_append(&log, "<kernel>:1:9: a\n<kernel>:5:1: b\n<kernel>:7:1: c\n", pasted);
    EXPECT_THAT(strcmp(log.data, "<kernel>:1:9: a\npart.h:2:1: b\nmine.cl:2:1: c\n") == 0, "%s",
                log.data);
    rd_text_free(&log);
}

TEST(runtime, refuses_a_bad_device_list) {
    const char *const lists[] = {"999", "0,0", "gpu", "0,", "-1", "0 1"};
    for (size_t i = 0; i < RD_COUNT(lists); i++) {
        rd_runtime *runtime = NULL;
        EXPECT_FAILS(rd_runtime_open(&(rd_runtime_options){test_folder(), .devices = lists[i]},
                                     &runtime, ERR),
                     RD_EINVALID, "device");
    }
}
