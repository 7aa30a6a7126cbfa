/* The ESRF's data format: each frame is a header of `key = value ;` in braces, then its samples. */
#include "operators/io/formats/document.h"

#include <math.h>
#include <string.h>

enum { LONGEST_HEADER = 32768 };

/* Where a key's value starts, or "". */
static const char *value_of(const char *header, const char *key) {
    for (const char *at = header; (at = strcasestr(at, key)); at++) {
        const char *after = at + strlen(key) + strspn(at + strlen(key), " \t");
        if (at > header && strchr("{; \t\r\n", at[-1]) && *after == '=')
            return after + 1 + strspn(after + 1, " \t");
    }
    return "";
}

static bool says(const char *header, const char *key, const char *start) {
    return strncasecmp(value_of(header, key), start, strlen(start)) == 0;
}

static bool probe(const char *head, size_t size) {
    (void)size;
    return head[strspn(head, "\r\n")] == '{' && *value_of(head, "Dim_1") && !strstr(head, "\":");
}

/* The position of the rotation motor, or NaN. */
static double angle_of(const char *header) {
    const char *name = value_of(header, "motor_mne"), *position = value_of(header, "motor_pos");
    while (*name && *name != ';' && *position && *position != ';') {
        const size_t length = strcspn(name, " ;");
        char *end = NULL;
        const double angle = strtod(position, &end);
        if ((length == 4 && strncmp(name, "srot", 4) == 0) ||
            (length == 6 && strncmp(name, "somega", 6) == 0))
            return end == position ? NAN : angle;
        name += length + strspn(name + length, " ");
        position += strcspn(position, " ;");
        position += strspn(position, " ");
    }
    return NAN;
}

static rd_status read_layout(const char *header, rd_raw_layout *layout, rd_error *err) {
    static const struct {
        const char *name;
        rd_dtype dtype;
    } types[] = {
        {"UnsignedByte", RD_UINT8},  {"SignedByte", RD_INT8},        {"UnsignedShort", RD_UINT16},
        {"SignedShort", RD_INT16},   {"UnsignedInteger", RD_UINT32}, {"SignedInteger", RD_INT32},
        {"UnsignedLong", RD_UINT32}, {"SignedLong", RD_INT32},       {"Unsigned64", RD_UINT64},
        {"Signed64", RD_INT64},      {"Float", RD_FLOAT32},          {"Double", RD_FLOAT64}};
    size_t i = 0;
    while (i < RD_COUNT(types) && !says(header, "DataType", types[i].name))
        i++;
    if (i == RD_COUNT(types) ||
        (*value_of(header, "Compression") && !says(header, "Compression", "No")) ||
        strtoull(value_of(header, "Dim_3"), NULL, 10) > 1)
        return rd_fail(
            err, RD_EINVALID, NULL,
            "the EDF frame is compressed, has three axes, or has a DataType that is not known");
    layout->space = (rd_space){types[i].dtype,
                               2,
                               {strtoull(value_of(header, "Dim_2"), NULL, 10),
                                strtoull(value_of(header, "Dim_1"), NULL, 10)}};
    layout->big_endian = says(header, "ByteOrder", "High");
    return rd_space_check(&layout->space, err);
}

/* Moves layout->offset from a frame's header to its samples. */
static rd_status read_header(const rd_bytes *bytes, rd_raw_layout *layout, double *angle,
                             rd_error *err) {
    char header[LONGEST_HEADER + 1];
    const size_t size = RD_MIN(bytes->size - layout->offset, (uint64_t)LONGEST_HEADER);
    RD_CHECK(rd_bytes_read(bytes, layout->offset, size, header, err));
    header[size] = '\0';
    char *end = strchr(header, '}');
    while (end && end[1] != '\n' && end[1] != '\r')
        end = strchr(end + 1, '}');
    if (!end)
        return rd_fail(err, RD_ESYNTAX, NULL,
                       "the EDF file is damaged or cut short: a header has no end");
    layout->offset += (size_t)(end - header) + (end[1] == '\r' ? 3 : 2);
    *end = '\0';
    *angle = angle_of(header);
    RD_CHECK(read_layout(header, layout, err));
    return rd_bytes_check(bytes, layout->offset, rd_space_bytes(&layout->space), err);
}

static rd_status open_edf(rd_reading *reading, rd_dataset *dataset, rd_error *err) {
    rd_status st = RD_OK;
    rd_raw_layout first = {0};
    rd_text offsets = {0};
    double angle = NAN;
    for (rd_raw_layout frame = {0}; frame.offset < reading->bytes.size;
         frame.offset += rd_space_bytes(&frame.space)) {
        RD_TRY(read_header(&reading->bytes, &frame, &angle, err));
        first = offsets.size ? first : frame;
        if (!rd_space_equal(&frame.space, &first.space) || frame.big_endian != first.big_endian)
            RD_TRY(rd_fail(err, RD_EINVALID, NULL, "the EDF file's frames are not all alike"));
        rd_text_append(&offsets, &frame.offset, sizeof frame.offset);
    }
    RD_TRY(rd_text_check(&offsets, err));
    if (offsets.size > sizeof first.offset)
        first = (rd_raw_layout){rd_space3(first.space.dtype, offsets.size / sizeof first.offset,
                                          first.space.dim[0], first.space.dim[1]),
                                first.big_endian, 0, (const uint64_t *)offsets.data};
    else if (reading->in_series && isfinite(angle))
        RD_TRY(rd_json_set(dataset->metadata, "angle", cJSON_CreateNumber(angle), err));
    RD_TRY(rd_frames_raw(&reading->bytes, &first, &dataset->data, err));
done:
    rd_text_free(&offsets);
    return st;
}

const rd_format rd_format_edf = {.name = "edf", .probe = probe, .open = open_edf};
