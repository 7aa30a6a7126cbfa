/* Writes a call into the templates of the standalone programs. C and Python's bytes literals share
 * their escapes, and the two tables their order, so one writer serves both. */
#include "operators/base/embedded.h"
#include "server/captures/call_json.h"

#define MARKER "@CALL@\n"
#define LITERAL_WIDTH 4000

extern const rd_embedded rd_replay_templates[];

typedef struct {
    const char *template_path;
    const char *prefix, *nothing; /* of a string literal; for none */
    const char *open, *close;     /* of a record or list */
    const char *end;              /* of a definition */
    bool typed;
} language;

static const language c_language = {"server/captures/replay.c.in", "", "NULL", "{", "}", ";", true};
static const language python = {"server/captures/replay.py.in", "b", "None", "[", "]", "", false};

typedef struct {
    const language *language;
    rd_text *out;
} writer;

static void put_string(const writer *w, const char *text) {
    size_t width = 0;
    if (!text) {
        rd_text_puts(w->out, w->language->nothing);
        return;
    }
    rd_text_printf(w->out, "%s\"", w->language->prefix);
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        if (*at == '\n')
            rd_text_puts(w->out, "\\n");
        else if (*at == '"' || *at == '\\')
            rd_text_printf(w->out, "\\%c", *at);
        else if (*at < ' ' || *at > '~' || (at[0] == '?' && at[1] == '?')) /* a trigraph */
            rd_text_printf(w->out, "\\%03o", *at);
        else
            rd_text_append(w->out, at, 1);
        if (at[1] && (*at == '\n' || ++width == LITERAL_WIDTH)) {
            rd_text_printf(w->out, "\"\n     %s\"", w->language->prefix);
            width = 0;
        }
    }
    rd_text_puts(w->out, "\"");
}

static void put_member(const writer *w, const cJSON *object, const char *name) {
    put_string(w, cJSON_GetStringValue(rd_json_get(object, name)));
    rd_text_puts(w->out, ", ");
}

static void begin(const writer *w, const char *c_type, const char *name, const char *c_suffix) {
    if (w->language->typed)
        rd_text_printf(w->out, "static const %s %s%s = ", c_type, name, c_suffix);
    else
        rd_text_printf(w->out, "%s = ", name);
}

static void define_string(const writer *w, const char *name, const cJSON *text) {
    begin(w, "char *const", name, "");
    rd_text_puts(w->out, "(");
    put_string(w, cJSON_GetStringValue(text));
    rd_text_printf(w->out, ")%s\n", w->language->end);
}

static void define_number(const writer *w, const char *name, double number) {
    begin(w, "double", name, "");
    rd_text_printf(w->out, "%g%s\n", number, w->language->end);
}

static void define_sizes(const writer *w, const char *name, const cJSON *sizes) {
    const cJSON *size = NULL;
    begin(w, "size_t", name, "[]");
    rd_text_puts(w->out, w->language->open);
    cJSON_ArrayForEach (size, sizes)
        rd_text_printf(w->out, "%.0f%s", size->valuedouble, size->next ? ", " : "");
    rd_text_printf(w->out, "%s%s\n", w->language->close, w->language->end);
}

static void put_file(const writer *w, const cJSON *file) {
    put_string(w, file->string);
    rd_text_puts(w->out, ",\n     ");
    put_string(w, file->valuestring);
}

static void put_argument(const writer *w, const cJSON *arg) {
    const cJSON *same_as = rd_json_get(arg, "same_as");
    put_member(w, arg, "name");
    put_member(w, arg, "type");
    put_member(w, arg, "kind");
    put_member(w, arg, "element");
    rd_text_printf(w->out, "%.0f, %d, ", cJSON_GetNumberValue(rd_json_get(arg, "size")),
                   same_as ? same_as->valueint : -1);
    put_member(w, arg, rd_json_get(arg, "bits") ? "bits" : "before");
    put_member(w, arg, "after");
}

static void define_table(const writer *w, const char *c_type, const char *name, const cJSON *rows,
                         void (*put_row)(const writer *, const cJSON *)) {
    const cJSON *row = NULL;
    begin(w, c_type, name, "[]");
    rd_text_printf(w->out, "%s\n", w->language->open);
    cJSON_ArrayForEach (row, rows) {
        rd_text_printf(w->out, "    %s", w->language->open);
        put_row(w, row);
        rd_text_printf(w->out, "%s,\n", w->language->close);
    }
    rd_text_printf(w->out, "%s%s%s\n", w->language->typed ? "    {0}" : "", w->language->close,
                   w->language->end);
}

static void export_call(const writer *w, const cJSON *call) {
    const char *template = rd_embedded_find(rd_replay_templates, w->language->template_path)->data;
    const char *marker = strstr(template, MARKER);
    rd_text_append(w->out, template, (size_t)(marker - template));
    define_string(w, "KERNEL", rd_json_get(call, "kernel"));
    define_string(w, "OPTIONS", rd_json_get(call, "options"));
    define_string(w, "LINK_OPTIONS", rd_json_get(call, "link_options"));
    define_string(w, "FAILURE", rd_json_get(call, "failure"));
    define_number(w, "TOLERANCE_FLOAT32", RD_TOLERANCE_FLOAT32);
    define_number(w, "TOLERANCE_FLOAT64", RD_TOLERANCE_FLOAT64);
    define_sizes(w, "GLOBAL", rd_json_get(call, "global"));
    define_sizes(w, "LOCAL", rd_json_get(call, "local"));
    define_sizes(w, "OFFSET", rd_json_get(call, "offset"));
    define_table(w, "struct file", "SOURCES", rd_json_get(call, "sources"), put_file);
    define_table(w, "struct file", "HEADERS", rd_json_get(call, "headers"), put_file);
    define_table(w, "struct argument", "ARGUMENTS", rd_json_get(call, "arguments"), put_argument);
    rd_text_puts(w->out, marker + strlen(MARKER));
}

void rd_call_export_c(const cJSON *call, rd_text *out) {
    export_call(&(writer){&c_language, out}, call);
}

void rd_call_export_python(const cJSON *call, rd_text *out) {
    export_call(&(writer){&python, out}, call);
}
