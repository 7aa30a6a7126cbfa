#include "tests/support/harness.h"

#include "operators/base/file.h"
#include "operators/runtime/runtime.h"
#include "server/sandbox/hdf5_trial.h"

#include <CUnit/Basic.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { MAX_TESTS = 2048 };

struct deferred {
    void *object;
    void (*release)(void *);
    struct deferred *earlier;
};

static struct test {
    const char *suite, *name;
    void (*run)(void);
} tests[MAX_TESTS];
static size_t test_count;
static struct deferred *latest;
static unsigned short random_state[3];

rd_error test_error;

void test_register(const char *suite, const char *name, void (*run)(void)) {
    if (test_count == MAX_TESTS)
        abort();
    tests[test_count++] = (struct test){suite, name, run};
}

bool test_check(bool passed, const char *file, int line, const char *format, ...) {
    char message[sizeof test_error.detail + 512] = "";
    if (!passed) {
        va_list args;
        va_start(args, format);
        vsnprintf(message, sizeof message, format, args);
        va_end(args);
    }
    return CU_assertImplementation(passed, (unsigned)line, message, file, "", CU_FALSE);
}

void test_abort(const char *file, int line, const char *what, const char *detail) {
    char message[sizeof test_error.detail + 512];
    snprintf(message, sizeof message, "%s: %s", what, detail);
    CU_assertImplementation(CU_FALSE, (unsigned)line, message, file, "", CU_TRUE);
    abort(); /* CUnit has jumped out of the test */
}

bool test_near(double actual, double expected, double tolerance, const char *what, const char *file,
               int line) {
    return test_check(fabs(actual - expected) <= tolerance, file, line,
                      "%s is %.10g, not %.10g +- %g", what, actual, expected, tolerance);
}

bool test_fails(rd_status actual, rd_status expected, const char *words, const char *file,
                int line) {
    return test_check(actual == expected && strstr(test_error.detail, words), file, line,
                      "expected status %d with '%s', got %d: %s", expected, words, actual,
                      actual ? test_error.detail : "");
}

void *test_defer(void *object, void (*release)(void *)) {
    struct deferred *entry = malloc(sizeof *entry);
    if (!entry || !object)
        abort();
    *entry = (struct deferred){object, release, latest};
    latest = entry;
    return object;
}

void *test_alloc(size_t count, size_t size) {
    return test_defer(calloc(count + 1, size), free);
}

static void remove_folder(void *path) {
    rd_path_remove(path);
    free(path);
}

const char *test_folder(void) {
    char path[] = "/tmp/radond-test-XXXXXX";
    REQUIRE(mkdtemp(path));
    return test_defer(strdup(path), remove_folder);
}

static size_t skipped;

void test_skip(const char *what, const char *reason) {
    printf("SKIPPED %s, as %s ... ", what, reason);
    skipped++;
}

const char *test_data(const char *name) {
    const char *root = getenv("RADOND_DATA");
    char *path = NULL;
    OK(rd_string_printf(&path, ERR, "%s/%s", root ? root : "$RADOND_DATA", name));
    test_defer(path, free);
    if (access(path, R_OK) == 0)
        return path;
    EXPECT_THAT(!getenv("RADOND_TEST_STRICT"), "%s is absent", path);
    test_skip(path, "it is absent");
    return NULL;
}

double test_uniform(double low, double high) {
    return low + (high - low) * erand48(random_state);
}

size_t test_between(size_t low, size_t high) {
    return low + (size_t)test_uniform(0, (double)(high - low + 1));
}

double test_relative_error(const double *actual, const double *expected, size_t count) {
    double difference = 0;
    double norm = 0;
    for (size_t i = 0; i < count; i++) {
        difference += (actual[i] - expected[i]) * (actual[i] - expected[i]);
        norm += expected[i] * expected[i];
    }
    return difference == 0 ? 0 : sqrt(difference / norm);
}

static void start_test(void) {
    static const unsigned short seed[3] = {0x5261, 0x646f, 0x6e64};
    memcpy(random_state, seed, sizeof seed);
    test_error = (rd_error){0};
}

static void end_test(void) {
    while (latest) {
        struct deferred *entry = latest;
        latest = entry->earlier;
        entry->release(entry->object);
        free(entry);
    }
}

static bool is_selected(const struct test *test, int word_count, char **words) {
    char path[256];
    snprintf(path, sizeof path, "%s/%s", test->suite, test->name);
    for (int i = 0; i < word_count; i++)
        if (strstr(path, words[i]))
            return true;
    return word_count == 0;
}

static bool each_word_selects_a_test(int word_count, char **words) {
    for (int i = 0; i < word_count; i++) {
        size_t at = 0;
        while (at < test_count && !is_selected(&tests[at], 1, &words[i]))
            at++;
        if (at == test_count) {
            fprintf(stderr, "no test has '%s' in its name\n", words[i]);
            return false;
        }
    }
    return true;
}

int main(int argc, char **argv) {
    rd_hdf5_trial_set_up(argc, argv);
    setenv("RADOND_POISON", "1", false);
    setenv("RADOND_TRIALS", "0", false);
    rd_runtime_own_process();
    if (!each_word_selects_a_test(argc - 1, argv + 1) || CU_initialize_registry() != CUE_SUCCESS)
        return EXIT_FAILURE;
    for (const struct test *test = tests; test < tests + test_count; test++) {
        if (!is_selected(test, argc - 1, argv + 1))
            continue;
        CU_pSuite suite = CU_get_suite(test->suite);
        if (!suite)
            suite =
                CU_add_suite_with_setup_and_teardown(test->suite, NULL, NULL, start_test, end_test);
        if (!CU_add_test(suite, test->name, test->run))
            return EXIT_FAILURE;
    }
    CU_basic_set_mode(CU_BRM_VERBOSE);
    CU_basic_run_tests();
    printf("%zu checks were skipped, and are no part of those that passed\n", skipped);
    const bool passed = CU_get_number_of_tests_run() > 0 && CU_get_number_of_failures() == 0;
    CU_cleanup_registry();
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
