#include "operators/custom/value.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

/* name, type, C type, lowest value, first value that is too high */
#define TYPES(X)                                                                                   \
    X("char", RD_INT8, int8_t, -0x1p7, 0x1p7)                                                      \
    X("uchar", RD_UINT8, uint8_t, 0, 0x1p8)                                                        \
    X("short", RD_INT16, int16_t, -0x1p15, 0x1p15)                                                 \
    X("ushort", RD_UINT16, uint16_t, 0, 0x1p16)                                                    \
    X("int", RD_INT32, int32_t, -0x1p31, 0x1p31)                                                   \
    X("uint", RD_UINT32, uint32_t, 0, 0x1p32)                                                      \
    X("long", RD_INT64, int64_t, -0x1p63, 0x1p63)                                                  \
    X("ulong", RD_UINT64, uint64_t, 0, 0x1p64)                                                     \
    X("float", RD_FLOAT32, float, -0x1p128, 0x1p128)                                               \
    X("double", RD_FLOAT64, double, -INFINITY, INFINITY)

#define CONVERTERS(name, dtype, T, low, high)                                                      \
    static double get_##T(const void *bytes) {                                                     \
        T value;                                                                                   \
        memcpy(&value, bytes, sizeof value);                                                       \
        return (double)value;                                                                      \
    }                                                                                              \
    static void put_##T(double number, rd_text *bytes) {                                           \
        const T value = (T)number;                                                                 \
        rd_text_append(bytes, &value, sizeof value);                                               \
    }
TYPES(CONVERTERS)

#define ROW(name, dtype, T, low, high) [dtype] = {name, low, high, get_##T, put_##T},
static const struct {
    const char *name;
    double low, high;
    double (*get)(const void *bytes);
    void (*put)(double number, rd_text *bytes);
} types[RD_DTYPE_COUNT] = {TYPES(ROW)};

bool rd_value_type_parse(const char *name, rd_value_type *type) {
    const size_t letters = strcspn(name, "0123456789*");
    char *end = NULL;
    const size_t lanes = strtoul(name + letters, &end, 10);
    if ((*end && strcmp(end, "*") != 0) || !(end == name + letters || lanes == 2 || lanes == 3 ||
                                             lanes == 4 || lanes == 8 || lanes == 16))
        return false;
    for (rd_dtype dtype = 0; dtype < RD_DTYPE_COUNT; dtype++)
        if (types[dtype].name && strlen(types[dtype].name) == letters &&
            strncmp(types[dtype].name, name, letters) == 0) {
            *type = (rd_value_type){dtype, RD_MAX(lanes, 1)};
            return true;
        }
    return false;
}

size_t rd_value_type_size(rd_value_type type) {
    return rd_dtype_size(type.dtype) * (type.lanes == 3 ? 4 : type.lanes);
}

cJSON *rd_value_to_json(rd_value_type type, const void *bytes) {
    double numbers[16];
    for (size_t i = 0; i < type.lanes; i++)
        numbers[i] = types[type.dtype].get((const char *)bytes + i * rd_dtype_size(type.dtype));
    return type.lanes == 1 ? cJSON_CreateNumber(numbers[0])
                           : cJSON_CreateDoubleArray(numbers, (int)type.lanes);
}

static rd_status put_lane(rd_dtype dtype, const cJSON *json, rd_text *bytes, rd_error *err) {
    const double number = cJSON_IsNumber(json) ? json->valuedouble : NAN;
    const bool whole = dtype != RD_FLOAT32 && dtype != RD_FLOAT64;
    if (!(number >= types[dtype].low && number < types[dtype].high) ||
        (whole && number != floor(number)))
        return rd_fail(err, RD_EINVALID, NULL, "the value must be a number that fits %s",
                       types[dtype].name);
    types[dtype].put(number, bytes);
    return rd_text_check(bytes, err);
}

rd_status rd_value_from_json(rd_value_type type, const cJSON *json, rd_text *bytes, rd_error *err) {
    const cJSON *lane = NULL;
    if (type.lanes == 1)
        return put_lane(type.dtype, json, bytes, err);
    if (!cJSON_IsArray(json) || (size_t)cJSON_GetArraySize(json) != type.lanes)
        return rd_fail(err, RD_EINVALID, NULL, "the value must be a list of %zu numbers",
                       type.lanes);
    cJSON_ArrayForEach (lane, json)
        RD_CHECK(put_lane(type.dtype, lane, bytes, err));
    if (type.lanes == 3)
        types[type.dtype].put(0, bytes);
    return rd_text_check(bytes, err);
}
