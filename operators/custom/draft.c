#include "operators/custom/draft.h"

#include "operators/base/file.h"
#include "operators/text/unicode.h"

#include <string.h>

#define MAX_SOURCE_BYTES ((size_t)16 << 20)
#define MAX_FILES 256

static rd_status append(rd_draft *draft, rd_text *array, const void *item, size_t size,
                        rd_error *err) {
    rd_recipe *recipe = &draft->recipe;
    rd_text_append(array, item, size);
    recipe->sources = (const void *)draft->sources.data;
    recipe->source_count = draft->sources.size / sizeof *recipe->sources;
    recipe->headers = (const void *)draft->headers.data;
    recipe->header_count = draft->headers.size / sizeof *recipe->headers;
    recipe->constants = (const void *)draft->constants.data;
    recipe->constant_count = draft->constants.size / sizeof *recipe->constants;
    if (recipe->source_count + recipe->header_count > MAX_FILES)
        return rd_fail(err, RD_ETOOBIG, "sources", "a program may have at most %d files",
                       MAX_FILES);
    return rd_text_check(array, err);
}

/* Takes over `memory`, even on failure. */
static rd_status own(rd_draft *draft, void *memory, rd_error *err) {
    if (!memory || !rd_text_reserve(&draft->owned, sizeof memory)) {
        free(memory);
        return rd_fail_memory(err);
    }
    rd_text_append(&draft->owned, &memory, sizeof memory);
    return RD_OK;
}

void rd_draft_free(rd_draft *draft) {
    void **owned = (void **)draft->owned.data;
    for (size_t i = 0; i < draft->owned.size / sizeof *owned; i++)
        free(owned[i]);
    rd_text_free(&draft->owned);
    rd_text_free(&draft->sources);
    rd_text_free(&draft->headers);
    rd_text_free(&draft->constants);
    rd_text_free(&draft->preamble);
}

static rd_status get_object(const cJSON *object, const char *name, const cJSON **member,
                            rd_error *err) {
    *member = rd_json_get(object, name);
    if (*member && !cJSON_IsObject(*member))
        return rd_fail(err, RD_EINVALID, name, "%s must be an object, by name", name);
    return RD_OK;
}

static rd_status read_values(rd_draft *draft, const cJSON *object, rd_error *err) {
    const cJSON *values = NULL;
    const cJSON *value = NULL;
    RD_CHECK(get_object(object, "values", &values, err));
    cJSON_ArrayForEach (value, values) {
        rd_text_printf(&draft->preamble, "#define %s ", value->string);
        if (cJSON_IsNumber(value))
            rd_text_number(&draft->preamble, value->valuedouble);
        else if (cJSON_IsBool(value))
            rd_text_puts(&draft->preamble, cJSON_IsTrue(value) ? "1" : "0");
        else if (cJSON_IsString(value))
            rd_text_puts(&draft->preamble, value->valuestring);
        else
            return rd_fail(err, RD_EINVALID, "values", "%s must be a number, a string or a flag",
                           value->string);
        rd_text_puts(&draft->preamble, "\n");
    }
    draft->recipe.preamble = draft->preamble.data;
    return rd_text_check(&draft->preamble, err);
}

static rd_status read_constant(rd_draft *draft, const cJSON *json, rd_error *err) {
    rd_constant constant = {.name = json->string, .dtype = RD_CONSTANT_REAL};
    const cJSON *list = cJSON_IsObject(json) ? rd_json_get(json, "values") : json;
    const cJSON *item = NULL;
    const char *dtype = NULL;
    double *values = NULL;
    RD_CHECK(rd_member_text(json, "dtype", &dtype, err));
    bool sound = cJSON_IsArray(list) &&
                 (!dtype || (rd_dtype_parse(dtype, &constant.dtype) &&
                             (constant.dtype == RD_FLOAT32 || constant.dtype == RD_FLOAT64 ||
                              constant.dtype == RD_INT32)));
    RD_CHECK(RD_ALLOC(values, cJSON_GetArraySize(list), err));
    cJSON_ArrayForEach (item, list) {
        sound = sound && cJSON_IsNumber(item);
        values[constant.count++] = item->valuedouble;
    }
    RD_CHECK(own(draft, values, err));
    if (!sound)
        return rd_fail(err, RD_EINVALID, "constants",
                       "%s must be a list of numbers, or {\"dtype\", \"values\"} with float32, "
                       "float64 or int32",
                       json->string);
    constant.values = values;
    return append(draft, &draft->constants, &constant, sizeof constant, err);
}

rd_status rd_draft_read_modes(rd_draft *draft, const cJSON *object, rd_error *err) {
    const cJSON *constants = NULL;
    const cJSON *constant = NULL;
    RD_CHECK(rd_member_text(object, "options", &draft->recipe.options, err));
    RD_CHECK(rd_member_text(object, "link_options", &draft->recipe.link_options, err));
    RD_CHECK(rd_member_flag(object, "fast_math", &draft->recipe.fast_math, err));
    RD_CHECK(get_object(object, "constants", &constants, err));
    cJSON_ArrayForEach (constant, constants)
        RD_CHECK(read_constant(draft, constant, err));
    return read_values(draft, object, err);
}

static rd_status read_files(rd_draft *draft, const cJSON *object, const char *name, rd_text *array,
                            rd_error *err) {
    const cJSON *files = NULL;
    const cJSON *file = NULL;
    RD_CHECK(get_object(object, name, &files, err));
    cJSON_ArrayForEach (file, files) {
        const rd_source_file entry = {file->string, cJSON_GetStringValue(file)};
        if (!entry.text)
            return rd_fail(err, RD_EINVALID, name, "the text of %s must be a string", entry.name);
        RD_CHECK(append(draft, array, &entry, sizeof entry, err));
    }
    return RD_OK;
}

rd_status rd_draft_read_texts(rd_draft *draft, const cJSON *object, rd_error *err) {
    RD_CHECK(read_files(draft, object, "sources", &draft->sources, err));
    return read_files(draft, object, "headers", &draft->headers, err);
}

rd_status rd_draft_add_source(rd_draft *draft, rd_source_file file, rd_error *err) {
    return append(draft, &draft->sources, &file, sizeof file, err);
}

static rd_status read_file(rd_draft *draft, const char *folder, const char *name,
                           rd_source_file *file, rd_error *err) {
    rd_status st = RD_OK;
    rd_text bytes = {0};
    rd_text text = {0};
    char *path = NULL;
    RD_CHECK(rd_string_printf(&path, err, "%s/%s", folder, name));
    RD_CHECK(own(draft, path, err));
    RD_TRY(rd_file_read(path, MAX_SOURCE_BYTES, &bytes, err));
    rd_unicode_decode(&text, rd_text_string(&bytes), bytes.size);
    rd_text_puts(&text, "");
    RD_TRY(own(draft, text.data, err));
    *file = (rd_source_file){path + strlen(folder) + 1, text.data};
done:
    rd_text_free(&bytes);
    return st;
}

static bool has_header(const rd_draft *draft, const char *name) {
    for (size_t i = 0; i < draft->recipe.header_count; i++)
        if (strcmp(draft->recipe.headers[i].name, name) == 0)
            return true;
    return false;
}

/* What is not in the folder is left to the embedded files, and then to the compiler. */
static rd_status load_includes(rd_draft *draft, const char *folder, rd_source_file file,
                               rd_error *err) {
    for (const char *line = file.text; line; line = strchr(line, '\n'), line += line != NULL) {
        rd_include_names names;
        if (!rd_include_parse(file.name, line, &names))
            continue;
        const char *const candidates[] = {names.beside, names.as_written};
        for (size_t i = 0; i < RD_COUNT(candidates) && !has_header(draft, candidates[i]); i++) {
            rd_source_file header;
            const rd_status st = read_file(draft, folder, candidates[i], &header, err);
            if (st == RD_ENOTFOUND)
                continue;
            RD_CHECK(st);
            RD_CHECK(append(draft, &draft->headers, &header, sizeof header, err));
        }
    }
    return RD_OK;
}

rd_status rd_draft_load(rd_draft *draft, const char *folder, const char *name, rd_source_file *file,
                        rd_error *err) {
    size_t next = draft->recipe.header_count;
    RD_CHECK(read_file(draft, folder, name, file, err));
    RD_CHECK(load_includes(draft, folder, *file, err));
    for (; next < draft->recipe.header_count; next++)
        RD_CHECK(load_includes(draft, folder, draft->recipe.headers[next], err));
    return RD_OK;
}

static void add_files(cJSON *files, const rd_source_file *list, size_t count) {
    for (size_t i = 0; i < count; i++)
        cJSON_AddStringToObject(files, list[i].name, list[i].text);
}

void rd_recipe_add_to_json(const rd_recipe *recipe, cJSON *object) {
    add_files(cJSON_AddObjectToObject(object, "sources"), recipe->sources, recipe->source_count);
    add_files(cJSON_AddObjectToObject(object, "headers"), recipe->headers, recipe->header_count);
    cJSON_AddStringToObject(object, "options", recipe->options);
    if (recipe->link_options)
        cJSON_AddStringToObject(object, "link_options", recipe->link_options);
}
