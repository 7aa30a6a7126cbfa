/* The unit tests' frame, over CUnit. `unit-tests WORD...` runs the tests whose "suite/name"
 * contains one of the words. */
#pragma once

#include "operators/base/error.h"

#include <stdint.h>

void test_register(const char *suite, const char *name, void (*run)(void));

/* Defines a test and registers it. */
#define TEST(suite, name)                                                                          \
    static void test_##suite##_##name(void);                                                       \
    __attribute__((constructor)) static void register_##suite##_##name(void) {                     \
        test_register(#suite, #name, test_##suite##_##name);                                       \
    }                                                                                              \
    static void test_##suite##_##name(void)

/* The error that every call in a test writes to. */
extern rd_error test_error;
#define ERR (&test_error)

bool test_check(bool passed, const char *file, int line, const char *format, ...) RD_PRINTF(4);
_Noreturn void test_abort(const char *file, int line, const char *what, const char *detail);
bool test_near(double actual, double expected, double tolerance, const char *what, const char *file,
               int line);
bool test_fails(rd_status actual, rd_status expected, const char *words, const char *file,
                int line);

#define EXPECT(condition) test_check(condition, __FILE__, __LINE__, "%s", #condition)
#define EXPECT_THAT(condition, ...) test_check(condition, __FILE__, __LINE__, __VA_ARGS__)
#define EXPECT_NEAR(actual, expected, tolerance)                                                   \
    test_near(actual, expected, tolerance, #actual, __FILE__, __LINE__)
/* The call fails with this status, and its detail contains `words`. */
#define EXPECT_FAILS(call, status, words) test_fails(call, status, words, __FILE__, __LINE__)
/* These two end the test when they fail. */
#define REQUIRE(condition) ((condition) ? (void)0 : test_abort(__FILE__, __LINE__, #condition, ""))
#define OK(call) ((call) == RD_OK ? (void)0 : test_abort(__FILE__, __LINE__, #call, ERR->detail))

/* Calls `release(object)` when the test ends, latest first, and gives the object back. */
void *test_defer(void *object, void (*release)(void *));
/* Zeroed memory that lasts until the test ends. */
void *test_alloc(size_t count, size_t size);
/* A new empty folder that lasts until the test ends. */
const char *test_folder(void);
/* The path of a file of the outside data ($RADOND_DATA). When it is absent, this says so and gives
 * NULL, and the test should return. */
const char *test_data(const char *name);

/* Every test starts from the same seed. */
double test_uniform(double low, double high);
size_t test_between(size_t low, size_t high); /* both ends included */
/* |actual - expected| / |expected|, in the L2 norm. */
double test_relative_error(const double *actual, const double *expected, size_t count);

/* Counts a check that this machine cannot run. */
void test_skip(const char *what, const char *reason);
