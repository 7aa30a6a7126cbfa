#include "operators/fft/bundle.h"

#include "operators/base/text.h"

#include <string.h>

static bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* Turns `array[index]` at the start of `text` into a call, and gives what follows; NULL when the
 * array is not used as expected. */
static const char *rewrite_access(const char *text, const char *call, bool is_store, rd_text *out) {
    const char *index = strchr(text, '[') + 1;
    const size_t index_size = strcspn(index, "[]");
    const char *rest = index + index_size;
    if (!starts_with(rest, is_store ? "] = " : "];"))
        return NULL;
    rd_text_printf(out, "%s(%.*s", call, (int)index_size, index);
    if (is_store) {
        const char *value = rest + strlen("] = ");
        const size_t value_size = strcspn(value, ";");
        rd_text_printf(out, ", %.*s)", (int)value_size, value);
        return value + value_size;
    }
    rd_text_puts(out, ")");
    return rest + 1;
}

static bool rewrite(const char *text, const char *kernel, rd_text *out) {
    while (text && *text) {
        if (starts_with(text, "inputs[")) {
            text = rewrite_access(text, "RD_LOAD", false, out);
        } else if (starts_with(text, "twiddleLUT[")) {
            text = rewrite_access(text, "RD_TWIDDLE", false, out);
        } else if (starts_with(text, "outputs[")) {
            text = rewrite_access(text, "RD_STORE", true, out);
        } else if (starts_with(text, kernel) && strchr(text, '(')) {
            rd_text_printf(out, "%s(ulong rd_rows, ", kernel);
            text = strchr(text, '(') + 1;
        } else {
            rd_text_append(out, text++, 1);
        }
    }
    return text && !out->failed;
}

bool rd_fft_bundle(rd_fft_recipe *recipe, const rd_fft_problem *problem) {
    rd_fft_pass *pass = &recipe->passes[0];
    if (recipe->pass_count != 1 || pass->groups != 1)
        return false;
    rd_text text = {0};
    rd_text_printf(&text,
                   "#define RD_REAL %s\n#define RD_BUNDLE %zu\n#define RD_LENGTH %zu\n"
                   "#include \"kernels/fft/bundle.h\"\n",
                   problem->dtype == RD_FLOAT64 ? "double" : "float",
                   rd_fft_bundle_rows(problem->dtype), problem->width);
    if (!rewrite(pass->text + pass->preamble_size, pass->kernel, &text)) {
        rd_text_free(&text);
        return false;
    }
    free(pass->text);
    pass->text = text.data;
    return true;
}
