/* The input is the value of each kind of parameter in turn, and then a list of settings. */
#include "operators/base/param.h"
#include "tests/fuzz/target.h"

#include <string.h>

typedef struct {
    int flag, whole, choice;
    double real;
    const char *text;
    rd_numbers list;
    size_t bytes;
} options;

static const char *const choices[] = {"ramp", "shepp-logan", NULL};
static const rd_param params[] = {{RD_FLAG(options, flag)},
                                  {RD_INT(options, whole), RD_RANGE(1, INT_MAX)},
                                  {RD_CHOICE(options, choice, choices)},
                                  {RD_DOUBLE(options, real), .keyword = "auto"},
                                  {RD_TEXT(options, text)},
                                  {RD_NUMBERS(options, list), RD_RANGE(-1e9, 1e9)},
                                  {RD_BYTES(options, bytes)},
                                  {0}};
static const rd_param_group group = {"Fuzzed", params, sizeof(options)};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = strndup((const char *)data, size);
    rd_error err;
    for (size_t i = 0; text && i < RD_COUNT(params); i++) {
        rd_settings settings = {0};
        options read;
        const rd_status st = params[i].name ? rd_settings_set(&settings, params[i].name, text, &err)
                                            : rd_settings_parse(&settings, text, &err);
        if (st == RD_OK && rd_params_read(&group, &settings, &read, &err) == RD_OK)
            rd_params_free(&group, &read);
        rd_settings_free(&settings);
    }
    free(text);
    return 0;
}
