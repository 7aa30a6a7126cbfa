#include "operators/io/formats/format.h"

#include <string.h>

static const rd_format *const formats[] = {
#define RD_FORMAT(name) &rd_format_##name,
#include "operators/io/formats/formats.def"
#undef RD_FORMAT
};

const rd_format_info *rd_output_format(size_t index) {
    return index < RD_COUNT(formats) ? &formats[index]->info : NULL;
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
    for (size_t i = 0; i < RD_COUNT(formats); i++) {
        const rd_format_info *info = &formats[i]->info;
        if (has_word(info->name, key) || has_word(info->extension, key) ||
            has_word(info->media_type, key) || has_word(formats[i]->aliases, key))
            return info;
    }
    return NULL;
}

rd_status rd_format_detect(const rd_bytes *bytes, const rd_format **format, rd_error *err) {
    char head[RD_HEAD_BYTES + 1] = "";
    const size_t size = RD_MIN(bytes->size, (uint64_t)RD_HEAD_BYTES);
    RD_CHECK(rd_bytes_read(bytes, 0, size, head, err));
    *format = NULL;
    for (size_t i = 0; i < RD_COUNT(formats) && !*format; i++)
        if (formats[i]->probe(head, size))
            *format = formats[i];
    return RD_OK;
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
