/* Turns a recipe into the very texts that the compiler gets. #line directives keep the author's
 * file names and line numbers in its log. */
#include "operators/runtime/compiled.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>

#define ARGUMENT_INFO "-cl-kernel-arg-info"
/* Drivers differ in their default, and from 2.0 on a plain pointer is no longer a private one. */
#define LANGUAGE "-cl-std=CL1.2"
#define FAST_MATH "-cl-fast-relaxed-math"
#define MAX_INCLUDE_DEPTH 32
#define MAX_RENDERED_BYTES ((size_t)64 << 20)

typedef struct inclusion inclusion;
struct inclusion {
    rd_source_file file;
    const inclusion *parent;
    int depth;
};

/* If the line is this directive, gives what follows its name. */
static const char *after_directive(const char *line, const char *name) {
    line += strspn(line, " \t");
    if (*line != '#')
        return NULL;
    line += 1 + strspn(line + 1, " \t");
    if (strncmp(line, name, strlen(name)) != 0)
        return NULL;
    line += strlen(name);
    return line + strspn(line, " \t");
}

static bool find_file(const rd_recipe *recipe, const char *name, rd_source_file *file) {
    for (size_t i = 0; i < recipe->header_count; i++)
        if (strcmp(recipe->headers[i].name, name) == 0) {
            *file = recipe->headers[i];
            return !recipe->link_options; /* else the compiler gets it as a named header */
        }
    const rd_embedded *embedded = rd_embedded_find(rd_kernel_files, name);
    if (embedded)
        *file = (rd_source_file){embedded->path, embedded->data};
    return embedded != NULL;
}

bool rd_include_parse(const char *includer, const char *line, rd_include_names *names) {
    const char *quoted = after_directive(line, "include");
    if (!quoted || (*quoted != '"' && *quoted != '<'))
        return false;
    const int length = (int)strcspn(++quoted, "\">\n");
    const char *slash = strrchr(includer, '/');
    const int folder = slash ? (int)(slash - includer) + 1 : 0;
    if ((size_t)snprintf(names->beside, sizeof names->beside, "%.*s%.*s", folder, includer, length,
                         quoted) >= sizeof names->beside)
        return false;
    names->as_written = names->beside + folder;
    return true;
}

static bool find_included(const rd_recipe *recipe, const char *includer, const char *line,
                          rd_source_file *file) {
    rd_include_names names;
    return rd_include_parse(includer, line, &names) &&
           (find_file(recipe, names.beside, file) || find_file(recipe, names.as_written, file));
}

static void put_line_mark(rd_text *out, size_t line, const char *name) {
    rd_text_printf(out, "#line %zu \"", line);
    for (; *name; name++)
        rd_text_append(
            out, *name == '"' || *name == '\\' || iscntrl((unsigned char)*name) ? "_" : name, 1);
    rd_text_puts(out, "\"\n");
}

/* `#pragma once` means nothing in pasted text, so it becomes a guard. */
static void open_guard(rd_text *out, const char *name) {
    rd_hash hash;
    rd_hash_init(&hash);
    rd_hash_string(&hash, name);
    const rd_digest digest = rd_hash_finish(&hash);
    rd_text_printf(out, "#ifndef RD_ONCE_%.16s\n#define RD_ONCE_%.16s\n", digest.hex, digest.hex);
}

static bool is_being_included(const inclusion *chain, const char *text) {
    for (; chain; chain = chain->parent)
        if (chain->file.text == text)
            return true;
    return false;
}

/* NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_INCLUDE_DEPTH */
static void paste(const rd_recipe *recipe, const inclusion *here, rd_text *out) {
    bool guarded = false;
    bool shifted = false;
    size_t number = 1;
    put_line_mark(out, number, here->file.name);
    for (const char *line = here->file.text; *line && out->size < MAX_RENDERED_BYTES; number++) {
        const size_t length = strcspn(line, "\n");
        const char *pragma = after_directive(line, "pragma");
        inclusion inner = {.parent = here, .depth = here->depth + 1};
        bool needs_mark = true;
        if (inner.depth < MAX_INCLUDE_DEPTH &&
            find_included(recipe, here->file.name, line, &inner.file)) {
            if (!is_being_included(here, inner.file.text))
                paste(recipe, &inner, out);
            shifted = true;
        } else if (pragma && strncmp(pragma, "once", 4) == 0 && !guarded) {
            open_guard(out, here->file.name);
            guarded = true;
        } else {
            rd_text_append(out, line, length);
            rd_text_puts(out, "\n");
            /* The marks in a skipped branch have no effect. */
            needs_mark = shifted &&
                         (after_directive(line, "endif") || after_directive(line, "el")) &&
                         line[length - 1] != '\\';
        }
        if (needs_mark)
            put_line_mark(out, number + 1, here->file.name);
        line += length + (line[length] == '\n');
    }
    if (guarded)
        rd_text_puts(out, "#endif\n");
}

static bool is_identifier(const char *name) {
    if (!*name || isdigit((unsigned char)*name))
        return false;
    while (isalnum((unsigned char)*name) || *name == '_')
        name++;
    return !*name;
}

static const char *constant_type(rd_dtype dtype) {
    if (dtype == RD_CONSTANT_REAL)
        return "RD_REAL";
    if (dtype == RD_INT32)
        return "int";
    return dtype == RD_FLOAT64 ? "double" : "float";
}

static rd_status put_constant(const rd_constant *constant, rd_text *out, rd_error *err) {
    const bool whole = constant->dtype == RD_INT32;
    const bool narrow = constant->dtype == RD_FLOAT32;
    if (!is_identifier(constant->name) || constant->count == 0)
        return rd_fail(err, RD_EINVALID, "constants",
                       "the constant array '%s' needs a C name and at least one value",
                       constant->name);
    rd_text_printf(out, "static __constant %s %s[%zu] = {", constant_type(constant->dtype),
                   constant->name, constant->count);
    for (size_t i = 0; i < constant->count; i++) {
        const double value = narrow ? (float)constant->values[i] : constant->values[i];
        if (!isfinite(value) || (whole && (fabs(value) > INT32_MAX || value != floor(value))))
            return rd_fail(err, RD_EINVALID, "constants", "%s[%zu] does not fit its type",
                           constant->name, i);
        if (whole)
            rd_text_printf(out, "%.0f,", value);
        else
            rd_text_printf(out, "%a%s,", value, narrow ? "f" : "");
    }
    rd_text_puts(out, "};\n");
    return RD_OK;
}

static rd_status take_text(rd_text *text, const char **out, rd_error *err) {
    rd_text_reserve(text, 1);
    *out = text->data;
    if (text->size >= MAX_RENDERED_BYTES)
        return rd_fail(err, RD_ETOOBIG, NULL, "the source with its includes exceeds %s",
                       rd_bytes_text((double)MAX_RENDERED_BYTES).text);
    return rd_text_check(text, err);
}

/* Pastes `count` files into one. */
static rd_status render_file(const rd_recipe *recipe, const rd_text *preamble,
                             const rd_source_file *files, size_t count, rd_source_file *out,
                             rd_error *err) {
    rd_text text = {0};
    rd_text_puts(&text, rd_text_string(preamble));
    for (size_t i = 0; i < count; i++)
        paste(recipe, &(inclusion){.file = files[i]}, &text);
    RD_CHECK(take_text(&text, &out->text, err));
    return (out->name = strdup(files[0].name)) ? RD_OK : rd_fail_memory(err);
}

static rd_status render_files(const rd_recipe *recipe, const rd_text *preamble, rd_recipe *rendered,
                              rd_error *err) {
    const bool separate = recipe->link_options != NULL;
    const size_t source_count = separate ? recipe->source_count : 1;
    const size_t header_count = separate ? recipe->header_count : 0;
    rd_source_file *files = NULL;
    RD_CHECK(RD_ALLOC(files, source_count + header_count, err));
    rendered->sources = files;
    rendered->source_count = source_count;
    rendered->headers = files + source_count;
    rendered->header_count = header_count;
    for (size_t i = 0; i < source_count; i++)
        RD_CHECK(render_file(recipe, preamble, &recipe->sources[i],
                             separate ? 1 : recipe->source_count, &files[i], err));
    for (size_t i = 0; i < header_count; i++)
        RD_CHECK(render_file(recipe, &(rd_text){0}, &recipe->headers[i], 1,
                             &files[source_count + i], err));
    return RD_OK;
}

static rd_status render_options(const rd_recipe *recipe, rd_recipe *rendered, rd_error *err) {
    rd_text options = {0};
    rd_text_puts(&options, recipe->options ? recipe->options : "");
    if (recipe->fast_math)
        rd_text_puts(&options, " " FAST_MATH);
    if (!strstr(rd_text_string(&options), "-cl-std="))
        rd_text_puts(&options, " " LANGUAGE);
    if (!strstr(rd_text_string(&options), ARGUMENT_INFO))
        rd_text_puts(&options, " " ARGUMENT_INFO);
    RD_CHECK(take_text(&options, &rendered->options, err));
    if (recipe->link_options && !(rendered->link_options = strdup(recipe->link_options)))
        return rd_fail_memory(err);
    return RD_OK;
}

rd_status rd_recipe_render(const rd_recipe *recipe, rd_recipe *rendered, rd_error *err) {
    rd_status st = RD_OK;
    rd_text preamble = {0};
    *rendered = (rd_recipe){.bypass_cache = recipe->bypass_cache};
    if (recipe->source_count == 0)
        return rd_fail(err, RD_EINVALID, "sources", "a program needs at least one source");
    if (recipe->preamble)
        rd_text_puts(&preamble, recipe->preamble);
    for (size_t i = 0; i < recipe->constant_count; i++)
        RD_TRY(put_constant(&recipe->constants[i], &preamble, err));
    RD_TRY(rd_text_check(&preamble, err));
    RD_TRY(render_files(recipe, &preamble, rendered, err));
    RD_TRY(render_options(recipe, rendered, err));
done:
    rd_text_free(&preamble);
    return st;
}

void rd_recipe_free(rd_recipe *rendered) {
    for (size_t i = 0; i < rendered->source_count + rendered->header_count; i++) {
        free((void *)rendered->sources[i].name);
        free((void *)rendered->sources[i].text);
    }
    free((void *)rendered->sources);
    free((void *)rendered->options);
    free((void *)rendered->link_options);
}

void rd_hash_device(rd_hash *hash, const rd_device *device) {
    const rd_device_info *info = &device->info;
    const char *const fields[] = {info->platform, info->vendor, info->name, info->version,
                                  info->driver};
    for (size_t i = 0; i < RD_COUNT(fields); i++)
        rd_hash_string(hash, fields[i]);
}

rd_digest rd_recipe_digest(const rd_recipe *rendered, const rd_device *device) {
    rd_hash hash;
    rd_hash_init(&hash);
    rd_hash_device(&hash, device);
    rd_hash_string(&hash, rendered->options);
    rd_hash_string(&hash, rendered->link_options ? "linked" : "whole");
    rd_hash_string(&hash, rendered->link_options);
    for (size_t i = 0; i < rendered->source_count + rendered->header_count; i++) {
        rd_hash_string(&hash, i < rendered->source_count ? "source" : "header");
        rd_hash_string(&hash, rendered->sources[i].name);
        rd_hash_string(&hash, rendered->sources[i].text);
    }
    return rd_hash_finish(&hash);
}
