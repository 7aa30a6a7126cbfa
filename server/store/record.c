#include "server/store/record.h"

#include "operators/base/file.h"
#include "operators/text/json.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

bool rd_is_id(const char *name, const char *suffix) {
    return strspn(name, "0123456789abcdef") == RD_ID_SIZE - 1 &&
           strcmp(name + RD_ID_SIZE - 1, suffix) == 0;
}

bool rd_has_record_file(const char *samples_path) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s" RD_RECORD_SUFFIX, samples_path);
    return access(path, F_OK) == 0;
}

rd_status rd_record_write(const char *path, const cJSON *document, rd_error *err) {
    if (!document)
        return rd_fail_memory(err);
    rd_text text = {0};
    rd_json_print(&text, document);
    rd_status st = rd_text_check(&text, err);
    if (st == RD_OK)
        st = rd_file_write(path, text.data, text.size, true, err);
    rd_text_free(&text);
    return st;
}

rd_status rd_record_read(const char *path, cJSON **out, rd_error *err) {
    rd_text text = {0};
    rd_status st = rd_file_read(path, SIZE_MAX, &text, err);
    if (st == RD_OK)
        st = rd_json_parse(rd_text_string(&text), text.size, 0, out, err);
    rd_text_free(&text);
    return st;
}

const char *rd_record_text(const cJSON *document, const char *name) {
    const char *text = cJSON_GetStringValue(rd_json_get(document, name));
    return text ? text : "";
}

double rd_record_number(const cJSON *document, const char *name) {
    const cJSON *member = rd_json_get(document, name);
    return cJSON_IsNumber(member) ? member->valuedouble : 0;
}

double rd_wall_time(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

cJSON *rd_time_json(double seconds) {
    const time_t whole = (time_t)seconds;
    struct tm parts = {0};
    char text[48];
    gmtime_r(&whole, &parts);
    const size_t used = strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%S", &parts);
    snprintf(text + used, sizeof text - used, ".%03dZ", (int)(1000 * (seconds - floor(seconds))));
    return cJSON_CreateString(text);
}
