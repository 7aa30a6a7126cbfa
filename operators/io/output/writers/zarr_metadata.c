/* The JSON files of OME-Zarr 0.4, on Zarr 2, and of 0.5, on Zarr 3. */
#include "operators/io/output/writers/zarr.h"

#include "operators/base/file.h"

#include <string.h>

/* Which of time, z, y and x the array starts with. */
static int first_axis(const rd_writing *writing) {
    return 4 - RD_MIN(RD_MAX(writing->space.rank, 2), 4);
}

static void put_list(rd_text *text, const rd_writing *writing, const char *before,
                     const double values[4]) {
    rd_text_puts(text, before);
    for (int axis = first_axis(writing); axis < 4; axis++) {
        rd_text_puts(text, axis == first_axis(writing) ? "[" : ",");
        rd_text_number(text, values[axis]);
    }
    rd_text_puts(text, "]");
}

static void put_sizes(rd_text *text, const rd_writing *writing, const char *before,
                      const size_t sizes[4]) {
    put_list(
        text, writing, before,
        (const double[]){(double)sizes[0], (double)sizes[1], (double)sizes[2], (double)sizes[3]});
}

/* Empties the text. */
static rd_status save(const rd_writing *writing, const char *level, const char *name, rd_text *text,
                      rd_error *err) {
    rd_status st = RD_OK;
    char *path = NULL;
    RD_TRY(rd_text_check(text, err));
    RD_TRY(rd_string_printf(&path, err, "%s/%s/%s", writing->folder, level, name));
    RD_TRY(rd_file_write(path, text->data, text->size, false, err));
done:
    rd_text_free(text);
    free(path);
    return st;
}

static rd_status write_array(const rd_writing *writing, const rd_zarr_level *level, size_t index,
                             rd_error *err) {
    static const char *const names[] = {"\"t\",\"z\",\"y\",\"x\"", "\"z\",\"y\",\"x\"",
                                        "\"y\",\"x\""};
    const rd_dtype dtype = writing->space.dtype;
    const size_t size = rd_dtype_size(dtype);
    rd_text text = {0};
    put_sizes(&text, writing, "{\"fill_value\":0,\"shape\":", level->shape);
    if (writing->options->zarr_format == 3) {
        put_sizes(&text, writing,
                  ",\"chunk_grid\":{\"name\":\"regular\",\"configuration\":{\"chunk_shape\":",
                  level->chunk);
        rd_text_printf(
            &text,
            "}},\"zarr_format\":3,\"node_type\":\"array\",\"data_type\":\"%s\",\"dimension_names\":"
            "[%s],"
            "\"chunk_key_encoding\":{\"name\":\"default\",\"configuration\":{\"separator\":\"/\"}},"
            "\"codecs\":[{\"name\":\"bytes\",\"configuration\":{\"endian\":\"little\"}},{\"name\":"
            "\"blosc\",\"configuration\":"
            "{\"cname\":\"%s\",\"clevel\":%d,\"shuffle\":\"shuffle\",\"typesize\":%zu,"
            "\"blocksize\":0}}]}",
            rd_dtype_name(dtype), names[first_axis(writing)], RD_ZARR_COMPRESSOR,
            RD_ZARR_COMPRESSION_LEVEL, size);
    } else {
        put_sizes(&text, writing, ",\"chunks\":", level->chunk);
        rd_text_printf(&text,
                       ",\"zarr_format\":2,\"dtype\":\"%c%c%zu\",\"order\":\"C\",\"filters\":null,"
                       "\"dimension_separator\":\"/\","
                       "\"compressor\":{\"id\":\"blosc\",\"cname\":\"%s\",\"clevel\":%d,"
                       "\"shuffle\":1,\"blocksize\":0}}",
                       size == 1 ? '|' : '<', rd_dtype_kind(dtype), size, RD_ZARR_COMPRESSOR,
                       RD_ZARR_COMPRESSION_LEVEL);
    }
    const char folder[] = {(char)('0' + index), '\0'};
    return save(writing, folder, writing->options->zarr_format == 3 ? "zarr.json" : ".zarray",
                &text, err);
}

static void put_axes(rd_text *text, const rd_writing *writing, const char *unit) {
    static const char *const prefixes[] = {"", "centi", "milli", "micro", "nano"};
    for (int axis = first_axis(writing); axis < 4; axis++) {
        rd_text_printf(text, "%s{\"name\":\"%c\",\"type\":\"%s\"",
                       axis == first_axis(writing) ? "" : ",", "tzyx"[axis],
                       axis ? "space" : "time");
        for (size_t i = 0; i < RD_COUNT(prefixes) && axis > 0; i++)
            if (strcmp(unit, rd_length_units[i]) == 0)
                rd_text_printf(text, ",\"unit\":\"%smeter\"", prefixes[i]);
        rd_text_puts(text, "}");
    }
}

/* The store's y grows with the rows, so it is radond's -y. */
static void put_multiscales(rd_text *text, const rd_writing *writing, const rd_zarr_level *levels,
                            size_t count) {
    const rd_voxel v = rd_document_voxel(writing->document);
    rd_text_printf(text, "\"multiscales\":[{%s\"name\":\"radond\",\"type\":\"mean\",\"axes\":[",
                   writing->options->zarr_format == 3 ? "" : "\"version\":\"0.4\",");
    put_axes(text, writing, v.size[0] > 0 ? v.unit : "");
    rd_text_puts(text, "],\"datasets\":[");
    for (size_t i = 0; i < count; i++) {
        double scale[4] = {1}, translation[4] = {0};
        for (int axis = 1; axis < 4; axis++) {
            const double size = v.size[0] > 0 ? v.size[axis - 1] : 1;
            scale[axis] = size * (double)levels[i].factor[axis];
            translation[axis] =
                (axis == 2 ? -1 : 1) * v.origin[axis - 1] + (scale[axis] - size) / 2;
        }
        rd_text_printf(text, "%s{\"path\":\"%zu\",", i ? "," : "", i);
        put_list(text, writing,
                 "\"coordinateTransformations\":[{\"type\":\"scale\",\"scale\":", scale);
        put_list(text, writing, "},{\"type\":\"translation\",\"translation\":", translation);
        rd_text_puts(text, "}]}");
    }
    rd_text_puts(text, "]}]");
}

rd_status rd_zarr_write_metadata(const rd_writing *writing, const rd_zarr_level *levels,
                                 size_t count, rd_error *err) {
    const bool is_version_3 = writing->options->zarr_format == 3;
    rd_text text = {0};
    for (size_t i = 0; i < count; i++)
        RD_CHECK(write_array(writing, &levels[i], i, err));
    if (!is_version_3) {
        rd_text_puts(&text, "{\"zarr_format\":2}");
        RD_CHECK(save(writing, ".", ".zgroup", &text, err));
    }
    rd_text_puts(&text,
                 is_version_3
                     ? "{\"zarr_format\":3,\"node_type\":\"group\",\"attributes\":{\"radond\":"
                     : "{\"radond\":");
    rd_json_print(&text, writing->document);
    rd_text_puts(&text, is_version_3 ? ",\"ome\":{\"version\":\"0.5\"," : ",");
    put_multiscales(&text, writing, levels, count);
    rd_text_puts(&text, is_version_3 ? "}}}" : "}");
    return save(writing, ".", is_version_3 ? "zarr.json" : ".zattrs", &text, err);
}
