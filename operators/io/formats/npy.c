/* NumPy's NPY. The metadata follows the samples, where numpy.load does not look. */
#include "operators/io/formats/document.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

static const char magic[] = "\x93NUMPY";
enum { MAGIC_SIZE = 6, LONGEST_HEADER = 1 << 16 };

static bool probe(const char *head, size_t size) {
    return size >= MAGIC_SIZE && memcmp(head, magic, MAGIC_SIZE) == 0;
}

/* What follows a key of the header, which is a Python dictionary; or "". */
static const char *value_of(const char *header, const char *key) {
    const char *found = strstr(header, key);
    if (!found)
        return "";
    found += strlen(key);
    found += strspn(found, "'\" ");
    return *found == ':' ? found + 1 + strspn(found + 1, " ") : "";
}

static rd_status parse_shape(const char *text, rd_space *space, rd_error *err) {
    if (*text++ != '(')
        return rd_fail(err, RD_ESYNTAX, NULL, "the NPY header has no shape");
    for (text += strspn(text, " "); isdigit((unsigned char)*text);) {
        if (space->rank == RD_MAX_RANK)
            return rd_fail(err, RD_EINVALID, NULL, "the array has over %d dimensions", RD_MAX_RANK);
        char *end = NULL;
        space->dim[space->rank++] = strtoull(text, &end, 10);
        text = end + strspn(end, "L, ");
    }
    if (*text != ')')
        return rd_fail(err, RD_ESYNTAX, NULL, "the shape in the NPY header is malformed");
    return rd_space_check(space, err);
}

static rd_status parse_header(const char *header, rd_raw_layout *layout, bool *fortran,
                              rd_error *err) {
    const char *order = value_of(header, "fortran_order");
    const char *type = value_of(header, "descr");
    char code[16] = "";
    *fortran = strncmp(order, "True", 4) == 0;
    if (!*type || (!*fortran && strncmp(order, "False", 5) != 0))
        return rd_fail(err, RD_ESYNTAX, NULL, "the NPY header lacks descr or fortran_order");
    if (sscanf(type, "%*1['\"]%15[^'\"]", code) != 1 ||
        !rd_dtype_parse_code(code, &layout->space.dtype, &layout->big_endian))
        return rd_fail(err, RD_EINVALID, NULL,
                       "the NPY sample type (dtype %s) is not supported; save real numbers, as "
                       "with astype('float32')",
                       *code ? code : "with fields");
    return parse_shape(value_of(header, "shape"), &layout->space, err);
}

static rd_status open_npy(rd_reading *reading, rd_dataset *dataset, rd_error *err) {
    rd_status st = RD_OK;
    rd_text header = {0};
    uint8_t lead[MAGIC_SIZE + 6];
    RD_CHECK(rd_bytes_read(&reading->bytes, 0, sizeof lead, lead, err));
    const int version = lead[MAGIC_SIZE];
    const size_t start = MAGIC_SIZE + (version == 1 ? 4 : 6);
    uint32_t length = 0;
    memcpy(&length, lead + MAGIC_SIZE + 2, start - MAGIC_SIZE - 2);
    if (version < 1 || version > 3 || length > LONGEST_HEADER)
        return rd_fail(err, RD_ESYNTAX, NULL, "the NPY header is damaged, or of a version past 3");
    RD_TRY(rd_bytes_load(&reading->bytes, start, length, LONGEST_HEADER, &header, err));

    rd_raw_layout layout = {.offset = start + length};
    bool fortran = false;
    RD_TRY(parse_header(header.data, &layout, &fortran, err));
    const rd_space space = layout.space;
    if (fortran)
        layout.space = rd_space_reversed(&space);
    RD_TRY(rd_frames_raw(&reading->bytes, &layout, &dataset->data, err));
    if (fortran)
        RD_TRY(rd_frames_reverse(&dataset->data, &space, err));
    const uint64_t end = layout.offset + rd_space_bytes(&space);
    RD_TRY(rd_document_read(reading, end, reading->bytes.size - end, dataset->metadata, err));
done:
    rd_text_free(&header);
    return st;
}

const rd_format rd_format_npy = {.name = "npy", .probe = probe, .open = open_npy};
