/* What is parsed and printed must parse again. */
#include "operators/text/json.h"
#include "tests/fuzz/target.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    cJSON *value = NULL;
    cJSON *again = NULL;
    rd_text text = {0};
    rd_error err;
    if (rd_json_parse(data, size, fuzz_limits.max_json_depth, &value, &err))
        return 0;
    rd_json_print(&text, value);
    /* Keys of malformed UTF-8 can print alike, which is then refused. */
    if (rd_json_parse(text.data, text.size, 0, &again, &err) && !strstr(err.detail, "twice"))
        abort();
    cJSON_Delete(again);
    cJSON_Delete(value);
    rd_text_free(&text);
    return 0;
}
