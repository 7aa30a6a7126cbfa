#include "operators/io/output/writer.h"

#include "operators/io/output/target.h"

#include <string.h>

static const rd_writer *const writers[] = {
#define RD_WRITER(name) &rd_writer_##name,
#include "operators/io/output/writers.def"
#undef RD_WRITER
};

const rd_format_info *rd_output_format(size_t index) {
    return index < RD_COUNT(writers) ? &writers[index]->info : NULL;
}

static bool has_word(const char *words, const char *key) {
    for (const char *word = words; word && *word; word += strspn(word, " ")) {
        const size_t length = strcspn(word, " ");
        if (length == strlen(key) && strncasecmp(word, key, length) == 0)
            return true;
        word += length;
    }
    return false;
}

const rd_format_info *rd_output_format_find(const char *key) {
    for (size_t i = 0; i < RD_COUNT(writers); i++) {
        const rd_format_info *info = &writers[i]->info;
        if (has_word(info->name, key) || has_word(info->extension, key) ||
            has_word(info->media_type, key) || has_word(writers[i]->aliases, key))
            return info;
    }
    return NULL;
}

rd_status rd_output_format_refuse(const char *name, rd_error *err) {
    rd_text list = {0};
    for (size_t i = 0; rd_output_format(i); i++)
        rd_text_printf(&list, "%s%s", i ? ", " : "", rd_output_format(i)->name);
    const rd_status st =
        rd_fail(err, RD_EINVALID, "format", "format must be one of %s, not '%.60s'",
                rd_text_string(&list), name);
    rd_text_free(&list);
    return st;
}

bool rd_output_format_holds_one_slice(const rd_format_info *format) {
    return ((const rd_writer *)format)->one_frame;
}

bool rd_output_format_is_folder(const rd_format_info *format) {
    return ((const rd_writer *)format)->needs_path;
}

rd_status rd_output_format_of_path(const char *path, const rd_format_info **format, rd_error *err) {
    const char *extension = strrchr(path, '.');
    *format = extension && strcasecmp(extension, ".zarr/") == 0 ? &rd_writer_zarr.info
              : extension ? rd_output_format_find(extension + 1)
                          : NULL;
    if (rd_target_is_folder(path) && *format != &rd_writer_zarr.info)
        *format = &rd_writer_zip.info;
    if (*format)
        return RD_OK;
    return rd_fail(err, RD_EINVALID, "format",
                   "the name %s does not say which format to write; end it in .tif, .h5, .npy, "
                   ".png, .mrc, .zarr, .vgi, .csv or .json, or give --format",
                   path);
}
