#include "tests/unit/runtime/support.h"

static void release_buffer(void *buffer) {
    rd_buffer_release(buffer);
}

static void release_program(void *program) {
    rd_program_release(program);
}

rd_buffer *test_zeroed_buffer(size_t bytes) {
    rd_buffer *buffer = NULL;
    OK(rd_buffer_new(test_queue(), bytes, "test", &buffer, ERR));
    test_defer(buffer, release_buffer);
    OK(rd_buffer_zero(test_queue(), buffer, ERR));
    return buffer;
}

const void *test_buffer_contents(rd_buffer *buffer) {
    void *host = test_alloc(rd_buffer_bytes(buffer), 1);
    OK(rd_buffer_read(test_queue(), buffer, 0, rd_buffer_bytes(buffer), host, ERR));
    return host;
}

rd_program *test_keep_program(rd_program *program) {
    return test_defer(program, release_program);
}

rd_program *test_program(const char *source) {
    rd_program *program = NULL;
    const rd_recipe recipe = {.sources = &(rd_source_file){"test.cl", source},
                              .source_count = 1,
                              .options = "-DRD_REAL=float"};
    OK(rd_program_build(test_queue(), &recipe, &program, ERR));
    return test_keep_program(program);
}
