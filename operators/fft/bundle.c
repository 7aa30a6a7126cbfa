#include "operators/fft/bundle.h"

#include "operators/base/text.h"

#include <string.h>

/* The kernel's body, as it is sorted out statement by statement. */
typedef struct {
    rd_text variables, loops;
    int depth; /* of braces */
} body;

/* What follows `prefix`; NULL if the text does not start with it. */
static const char *after(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

/* Gives the declaration's rest, from the name on; NULL if the text starts with none. */
static const char *declare(const char *text, body *out) {
    static const char *const types[] = {"float2 ", "double2 ", "unsigned int "};
    for (size_t i = 0; i < RD_COUNT(types); i++) {
        const char *name = after(text, types[i]);
        if (!name)
            continue;
        const int size = (int)strcspn(name, " =;");
        /* One more than is needed, so that the arrays spread over the whole cache. */
        rd_text_printf(&out->variables, "%s%.*s[RD_ITEMS + 1];\n#define %.*s %.*s[rd_item]\n",
                       types[i], size, name, size, name, size, name);
        return name[size] == ';' ? name + size : name;
    }
    return NULL;
}

/* Takes a little of the text, and gives the rest; NULL if it is not as expected. */
static const char *rewrite_some(const char *text, body *out) {
    const char *rest = NULL;
    const size_t statement = strcspn(text, ";");
    if (out->depth == 1 && (rest = declare(text, out)))
        return rest;
    if ((rest = after(text, "__local "))) {
        rd_text_printf(&out->variables, "%.*s;\n", (int)(text + statement - rest), rest);
        return text + statement;
    }
    if (after(text, "barrier(")) {
        rd_text_puts(&out->loops, "} RD_EACH_ITEM {");
        return out->depth == 1 ? text + statement : NULL;
    }
    if ((rest = after(text, "twiddleLUT["))) {
        const size_t size = strcspn(rest, "[]");
        rd_text_printf(&out->loops, "RD_TWIDDLE(%.*s)", (int)size, rest);
        return after(rest + size, "];") ? rest + size + 1 : NULL;
    }
    if (after(text, "//"))
        return text + strcspn(text, "\n");
    out->depth += (*text == '{') - (*text == '}');
    rd_text_append(&out->loops, text, 1);
    return *text && !after(text, "return") ? text + 1 : NULL;
}

static bool rewrite(const char *text, rd_text *out) {
    const char *head = strstr(text, "__kernel");
    const char *rest = head ? strchr(head, '{') : NULL;
    if (!rest)
        return false;
    body sorted = {0};
    do
        rest = rewrite_some(rest, &sorted);
    while (rest && sorted.depth > 0);
    const bool is_whole =
        rest && sorted.variables.data && !sorted.variables.failed && !sorted.loops.failed;
    if (is_whole)
        rd_text_printf(out, "%.*sRD_TRANSFORM {\n%sRD_EACH_ITEM %s\n}\n", (int)(head - text), text,
                       sorted.variables.data, sorted.loops.data);
    rd_text_free(&sorted.variables);
    rd_text_free(&sorted.loops);
    return is_whole && !out->failed;
}

static bool is_one_plain_group(const rd_fft_recipe *recipe) {
    const rd_fft_pass *pass = &recipe->passes[0];
    return recipe->pass_count == 1 && pass->groups == 1 && pass->local[1] * pass->local[2] == 1 &&
           pass->operand_count == RD_FFT_BUNDLE_TWIDDLES + 1 &&
           pass->operands[RD_FFT_BUNDLE_TWIDDLES].role == RD_FFT_TABLE;
}

bool rd_fft_bundle(rd_fft_recipe *recipe, const rd_fft_problem *problem) {
    rd_fft_pass *pass = &recipe->passes[0];
    if (!is_one_plain_group(recipe))
        return false;
    rd_text text = {0};
    rd_text_printf(
        &text,
        "#define RD_REAL %s\n#define RD_BUNDLE %zu\n#define RD_LENGTH %zu\n"
        "#define RD_ITEMS %zuu\n#define RD_KERNEL %s\n#include \"kernels/fft/bundle.h\"\n",
        problem->dtype == RD_FLOAT64 ? "double" : "float", rd_fft_bundle_rows(problem->dtype),
        problem->length, pass->local[0], pass->kernel);
    if (!rewrite(pass->text + pass->preamble_size, &text)) {
        rd_text_free(&text);
        return false;
    }
    free(pass->text);
    pass->text = text.data;
    return true;
}
