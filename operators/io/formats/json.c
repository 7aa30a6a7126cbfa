/* Arrays in JSON: nested lists, base64 samples, or a whole file in base64. */
#include "operators/io/formats/document.h"
#include "operators/text/base64.h"
#include "operators/text/unicode.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static bool probe(const char *head, size_t size) {
    rd_text text = {0};
    rd_unicode_decode(&text, head, size);
    const char *first = rd_text_string(&text) + strspn(rd_text_string(&text), " \t\r\n");
    /* Not "[Section]", with which settings files start. */
    const char *second = *first ? first + 1 + strspn(first + 1, " \t\r\n") : first;
    const bool found = *first == '{' || (*first == '[' && (strchr("[]{\"-.0123456789", *second) ||
                                                           strncmp(second, "null", 4) == 0));
    rd_text_free(&text);
    return found;
}

struct flattening {
    rd_space space;
    bool null_is_nan;
    size_t index[RD_MAX_RANK];
    double *next;
};

static rd_label place_of(const struct flattening *f, int depth) {
    rd_label label = {"data"};
    for (int i = 0; i < depth; i++) {
        const size_t used = strlen(label.text);
        snprintf(label.text + used, sizeof label.text - used, "[%zu]", f->index[i]);
    }
    return label;
}

/* Only checks the lists while `next` is NULL. */
static rd_status flatten(struct flattening *f, const cJSON *value, int depth, rd_error *err) {
    if (depth == f->space.rank) {
        if (!cJSON_IsNumber(value) && !(f->null_is_nan && cJSON_IsNull(value)))
            return rd_fail(err, RD_EINVALID, "data", "%s is not a number", place_of(f, depth).text);
        if (f->next)
            *f->next++ = cJSON_IsNull(value) ? NAN : value->valuedouble;
        return RD_OK;
    }
    const size_t count = cJSON_IsArray(value) ? (size_t)cJSON_GetArraySize(value) : 0;
    if (count != f->space.dim[depth])
        return rd_fail(err, RD_EINVALID, "data",
                       "%s has %zu items where the first such list has %zu; all must be as long",
                       place_of(f, depth).text, count, f->space.dim[depth]);
    f->index[depth] = 0;
    for (const cJSON *item = value->child; item; item = item->next, f->index[depth]++)
        RD_CHECK(flatten(f, item, depth + 1, err));
    return RD_OK;
}

static rd_status read_type(const cJSON *object, rd_raw_layout *layout, rd_error *err) {
    const cJSON *member = rd_json_get(object, "dtype");
    const char *name = cJSON_IsString(member) ? member->valuestring : "?";
    if (!member || rd_dtype_parse(name, &layout->space.dtype) ||
        rd_dtype_parse_code(name, &layout->space.dtype, &layout->big_endian))
        return RD_OK;
    return rd_fail(err, RD_EINVALID, "dtype",
                   "the dtype %.40s is not supported; use a name such as float32 or uint16", name);
}

static rd_status read_shape(const cJSON *object, rd_space *space, rd_error *err) {
    if (rd_shape_from_json(rd_json_get(object, "shape"), space))
        return rd_space_check(space, err);
    return rd_fail(err, RD_EINVALID, "shape",
                   "shape must be a list of 1 to %d positive whole numbers", RD_MAX_RANK);
}

/* `object` holds the list and says more about it, or is NULL. */
static rd_status open_lists(const cJSON *list, const cJSON *object, const rd_read_options *options,
                            rd_frames **out, rd_error *err) {
    struct flattening f = {.space = {RD_FLOAT64}, .null_is_nan = rd_json_get(object, "dtype")};
    for (const cJSON *item = list; cJSON_IsArray(item); item = item->child) {
        if (f.space.rank == RD_MAX_RANK)
            return rd_fail(err, RD_EINVALID, "data", "the lists are over %d deep", RD_MAX_RANK);
        f.space.dim[f.space.rank++] = (size_t)cJSON_GetArraySize(item);
    }
    RD_CHECK(flatten(&f, list, 0, err));
    RD_CHECK(rd_space_check(&f.space, err));
    rd_space space = f.space;
    if (rd_json_get(object, "shape"))
        RD_CHECK(read_shape(object, &space, err));
    if (f.space.rank == 1 ? rd_space_count(&space) != f.space.dim[0]
                          : !rd_space_equal(&space, &f.space))
        return rd_fail(err, RD_EINVALID, "shape", "shape says %s, but the lists hold %s",
                       rd_space_text(&space).text, rd_space_text(&f.space).text);
    rd_raw_layout stated = {.space = space};
    RD_CHECK(read_type(object, &stated, err));
    RD_CHECK(rd_memory_check((double)rd_space_bytes(&space), options->max_memory, err));
    double *values = NULL;
    RD_CHECK(RD_ALLOC(values, rd_space_count(&space), err));
    f.next = values;
    flatten(&f, list, 0, err);
    RD_CHECK(rd_frames_in_memory(&space, values, out, err));
    double range[2] = {-INFINITY, INFINITY};
    const bool are_whole = rd_dtype_kind(stated.space.dtype) != 'f';
    if (are_whole)
        rd_dtype_range(stated.space.dtype, range);
    for (size_t i = 0; are_whole && i < rd_space_count(&space); i++)
        if (!(values[i] >= range[0] && values[i] <= range[1] && values[i] == floor(values[i])))
            return rd_fail(err, RD_EINVALID, "dtype",
                           "%g is no value of %s; correct it, or give another dtype", values[i],
                           rd_dtype_name(stated.space.dtype));
    return rd_frames_convert(
        out, stated.space.dtype == RD_FLOAT16 ? RD_FLOAT32 : stated.space.dtype, RD_UNSCALED, err);
}

static rd_status open_samples(const cJSON *object, rd_text *decoded, rd_frames **out,
                              rd_error *err) {
    rd_raw_layout layout = {.space = {RD_FLOAT32}};
    RD_CHECK(read_type(object, &layout, err));
    RD_CHECK(read_shape(object, &layout.space, err));
    if (decoded->size != rd_space_bytes(&layout.space))
        return rd_fail(err, RD_EINVALID, "shape", "base64 holds %zu bytes, but %s takes %zu",
                       decoded->size, rd_space_text(&layout.space).text,
                       rd_space_bytes(&layout.space));
    rd_bytes bytes = {.memory = (uint8_t *)decoded->data, .size = decoded->size, .owned = true};
    RD_CHECK(rd_frames_raw(&bytes, &layout, out, err));
    *decoded = (rd_text){0};
    return RD_OK;
}

struct embedded {
    rd_source source;
    rd_text bytes;
};

static void free_embedded(void *object) {
    struct embedded *file = object;
    rd_text_free(&file->bytes);
    free(file);
}

static rd_status open_embedded(rd_text *decoded, const rd_reading *outer, rd_dataset *dataset,
                               rd_error *err) {
    struct embedded *file = NULL;
    if (outer->nested || outer->in_series)
        return rd_fail(err, RD_EINVALID, "data",
                       "it holds yet another file; send that file itself");
    RD_CHECK(RD_ALLOC(file, 1, err));
    *file = (struct embedded){{.name = "base64", .bytes = decoded->data, .size = decoded->size},
                              *decoded};
    *decoded = (rd_text){0};
    rd_reading reading = *outer;
    reading.version = (rd_digest){0};
    reading.source = &file->source;
    reading.nested = true;
    reading.bytes = (rd_bytes){0};
    if (rd_reading_open(&reading, dataset, err) == RD_OK &&
        rd_frames_own(&dataset->data, file, free_embedded, err) == RD_OK)
        return RD_OK;
    rd_dataset_clear(dataset);
    free_embedded(file);
    return rd_error_within(err, "base64 without a shape");
}

static rd_status open_base64(const cJSON *object, const char *text, rd_reading *reading,
                             rd_dataset *dataset, rd_error *err) {
    rd_status st = RD_OK;
    rd_text decoded = {0};
    RD_TRY(rd_memory_check(0.75 * (double)strlen(text), reading->options->max_memory, err));
    RD_TRY(rd_base64_decode(text, &decoded, err));
    RD_TRY(rd_json_get(object, "shape") ? open_samples(object, &decoded, &dataset->data, err)
                                        : open_embedded(&decoded, reading, dataset, err));
done:
    rd_text_free(&decoded);
    return st;
}

rd_status rd_json_array_open(const cJSON *value, rd_reading *reading, rd_dataset *dataset,
                             rd_error *err) {
    const cJSON *data = rd_json_get(value, "data");
    const char *base64 = cJSON_GetStringValue(rd_json_get(value, "base64"));
    if (cJSON_IsArray(value))
        return open_lists(value, NULL, reading->options, &dataset->data, err);
    if (cJSON_IsArray(data))
        RD_CHECK(open_lists(data, value, reading->options, &dataset->data, err));
    else if (cJSON_IsObject(data))
        RD_CHECK(rd_json_array_open(data, reading, dataset, err));
    else if (base64)
        RD_CHECK(open_base64(value, base64, reading, dataset, err));
    else
        return rd_fail(err, RD_EINVALID, "data",
                       "the JSON holds no array; give nested lists, {\"shape\", \"dtype\", "
                       "\"base64\"}, or {\"base64\": a file}");
    return rd_document_adopt(value, dataset->metadata, err);
}

rd_status rd_json_load(const rd_source *source, const rd_read_options *options, cJSON **out,
                       rd_error *err) {
    const rd_read_options limits = rd_read_options_complete(options);
    rd_status st = RD_OK;
    rd_bytes bytes = {0};
    rd_text text = {0};
    RD_TRY(rd_bytes_open(source, &bytes, err));
    RD_TRY(rd_bytes_load(&bytes, 0, bytes.size, limits.max_memory, &text, err));
    /* Each item of a parsed list takes a whole node. */
    size_t items = 1;
    for (size_t i = 0; i < text.size; i++)
        items += text.data[i] == ',';
    RD_TRY(rd_memory_check((double)items * sizeof(cJSON), limits.max_memory, err));
    RD_TRY(rd_json_parse(text.data, text.size, limits.max_json_depth, out, err));
done:
    rd_text_free(&text);
    rd_bytes_close(&bytes);
    return st;
}

static rd_status open_json(rd_reading *reading, rd_dataset *dataset, rd_error *err) {
    cJSON *value = NULL;
    RD_CHECK(rd_json_load(reading->source, reading->options, &value, err));
    const rd_status st = rd_json_array_open(value, reading, dataset, err);
    cJSON_Delete(value);
    return st;
}

const rd_format rd_format_json = {.name = "json", .probe = probe, .open = open_json};
