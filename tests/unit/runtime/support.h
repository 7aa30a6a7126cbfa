/* Buffers and programs for the runtime's tests. All are freed when the test ends. */
#pragma once

#include "operators/runtime/launch.h"
#include "tests/support/fixtures.h"

rd_buffer *test_zeroed_buffer(size_t bytes);
const void *test_buffer_contents(rd_buffer *buffer);
rd_program *test_keep_program(rd_program *program);
/* Built for float32 on the test queue. */
rd_program *test_program(const char *source);
