/* OpenCL C's scalar and vector types, as bytes and as JSON numbers. */
#pragma once

#include "operators/base/space.h"
#include "operators/text/members.h"

typedef struct {
    rd_dtype dtype;
    size_t lanes;
} rd_value_type;

/* From a name such as "float4"; a trailing * is ignored. False for any other type. */
bool rd_value_type_parse(const char *name, rd_value_type *type);
size_t rd_value_type_size(rd_value_type type);
/* A number, or a list of them for a vector. */
cJSON *rd_value_to_json(rd_value_type type, const void *bytes);
/* The reverse; appends to `bytes`. */
rd_status rd_value_from_json(rd_value_type type, const cJSON *json, rd_text *bytes, rd_error *err);
