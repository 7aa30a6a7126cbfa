#include "operators/text/members.h"

#include "operators/base/file.h"
#include "operators/text/base64.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define LARGEST_EXACT_COUNT 0x1p53

static rd_status check_name(const char *name, const char *known, rd_error *err) {
    char nearest[64] = "";
    size_t best = SIZE_MAX;
    for (size_t length = 0; *(known += strspn(known, " ")); known += length) {
        char word[sizeof nearest];
        length = strcspn(known, " ");
        snprintf(word, sizeof word, "%.*s", (int)length, known);
        if (strcmp(word, name) == 0)
            return RD_OK;
        const size_t distance = rd_string_distance(word, name);
        if (distance < best) {
            best = distance;
            memcpy(nearest, word, sizeof nearest);
        }
    }
    return rd_fail(err, RD_EINVALID, name, "unknown member '%.100s'; did you mean '%s'?", name,
                   nearest);
}

rd_status rd_members_check(const cJSON *object, const char *known, rd_error *err) {
    const cJSON *member = NULL;
    if (!cJSON_IsObject(object))
        return rd_fail(err, RD_EINVALID, NULL, "expected a JSON object, with members among: %s",
                       known);
    cJSON_ArrayForEach (member, object)
        RD_CHECK(check_name(member->string, known, err));
    return RD_OK;
}

rd_status rd_member_text(const cJSON *object, const char *name, const char **text, rd_error *err) {
    const cJSON *member = rd_json_get(object, name);
    if (member && !cJSON_IsString(member))
        return rd_fail(err, RD_EINVALID, name, "%s must be a string", name);
    if (member)
        *text = member->valuestring;
    return RD_OK;
}

rd_status rd_member_flag(const cJSON *object, const char *name, bool *flag, rd_error *err) {
    const cJSON *member = rd_json_get(object, name);
    if (member && !cJSON_IsBool(member))
        return rd_fail(err, RD_EINVALID, name, "%s must be true or false", name);
    if (member)
        *flag = cJSON_IsTrue(member);
    return RD_OK;
}

static bool read_size(const cJSON *number, size_t least, size_t *size) {
    if (!cJSON_IsNumber(number) || number->valuedouble != floor(number->valuedouble) ||
        number->valuedouble < (double)least || number->valuedouble > LARGEST_EXACT_COUNT)
        return false;
    *size = (size_t)number->valuedouble;
    return true;
}

static bool read_sizes(const cJSON *member, size_t least, size_t *sizes, size_t capacity) {
    const cJSON *item = NULL;
    size_t count = 0;
    if (!cJSON_IsArray(member))
        return read_size(member, least, sizes);
    cJSON_ArrayForEach (item, member)
        if (count == capacity || !read_size(item, least, &sizes[count++]))
            return false;
    return count > 0;
}

rd_status rd_member_sizes(const cJSON *object, const char *name, size_t least, size_t *sizes,
                          size_t capacity, rd_error *err) {
    const cJSON *member = rd_json_get(object, name);
    if (!member || read_sizes(member, least, sizes, capacity))
        return RD_OK;
    if (capacity == 1)
        return rd_fail(err, RD_EINVALID, name, "%s must be a whole number of at least %zu", name,
                       least);
    return rd_fail(err, RD_EINVALID, name, "%s must be 1 to %zu whole numbers of at least %zu",
                   name, capacity, least);
}

cJSON *rd_json_append_object(cJSON *array) {
    cJSON *object = cJSON_CreateObject();
    if (cJSON_AddItemToArray(array, object))
        return object;
    cJSON_Delete(object);
    return NULL;
}

cJSON *rd_json_sizes(const size_t *sizes, size_t count) {
    cJSON *array = cJSON_CreateArray();
    for (size_t i = 0; array && i < count; i++)
        cJSON_AddItemToArray(array, cJSON_CreateNumber((double)sizes[i]));
    return array;
}

cJSON *rd_json_bytes(const void *bytes, size_t size) {
    rd_text text = {0};
    rd_base64_encode(&text, bytes, size);
    cJSON *json = text.failed ? NULL : cJSON_CreateString(rd_text_string(&text));
    rd_text_free(&text);
    return json;
}

rd_status rd_json_read_file(const char *path, size_t max_bytes, cJSON **out, rd_error *err) {
    rd_text text = {0};
    rd_status st = rd_file_read(path, max_bytes, &text, err);
    if (st == RD_OK)
        st = rd_json_parse(rd_text_string(&text), text.size, 0, out, err);
    rd_text_free(&text);
    return st;
}
