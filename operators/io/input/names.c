#include "operators/io/input/names.h"

#include "operators/base/text.h"
#include "operators/io/files/source.h"

#include <ctype.h>
#include <stdint.h>
#include <string.h>

enum { GAPS_SHOWN = 8 };
static const char digits[] = "0123456789";

static bool is_letter(char c) {
    return isalpha((unsigned char)c);
}

/* A plural counts as the word. */
static unsigned find_words(const char *name, const char *const *words) {
    unsigned found = 0;
    for (const char *c = name; *c;) {
        size_t length = is_letter(*c);
        while (length && is_letter(c[length]) &&
               !(islower((unsigned char)c[length - 1]) && isupper((unsigned char)c[length])))
            length++;
        for (unsigned i = 0; length && words[i]; i++) {
            const size_t own = strlen(words[i]);
            if ((length == own || (length == own + 1 && tolower((unsigned char)c[own]) == 's')) &&
                strncasecmp(c, words[i], own) == 0)
                found |= 1U << i;
        }
        c += RD_MAX(length, (size_t)1);
    }
    return found;
}

#define FIND_WORDS(name, ...) find_words(name, (const char *[]){__VA_ARGS__, NULL})

rd_name_words rd_name_read_words(const char *name) {
    const char *base = rd_base_name(name);
    return (rd_name_words){
        .flat = FIND_WORDS(name, "flat", "flatfield", "white", "whitefield", "bright",
                           "brightfield", "openbeam", "ob", "ff", "ref"),
        .dark = FIND_WORDS(name, "dark", "darkfield", "df"),
        .angles = FIND_WORDS(base, "angle", "theta", "tilt", "tlt", "rawtlt", "ang", "ctdata"),
        .geometry = FIND_WORDS(base, "geometry"),
        .after = FIND_WORDS(name, "after", "post", "end")};
}

static int compare_numbers(const char *a, const char *b) {
    a += strspn(a, "0");
    b += strspn(b, "0");
    const size_t a_length = strspn(a, digits);
    const size_t b_length = strspn(b, digits);
    return a_length == b_length ? strncmp(a, b, a_length) : a_length < b_length ? -1 : 1;
}

static int compare(const char *a, const char *b, bool by_value) {
    while (*a || *b) {
        if (isdigit((unsigned char)*a) && isdigit((unsigned char)*b)) {
            const int order = by_value ? compare_numbers(a, b) : 0;
            if (order)
                return order;
            a += strspn(a, digits);
            b += strspn(b, digits);
            continue;
        }
        a += strcasecmp(a, ".tiff") == 0 ? 5 : strcasecmp(a, ".tif") == 0 ? 4 : 0;
        b += strcasecmp(b, ".tiff") == 0 ? 5 : strcasecmp(b, ".tif") == 0 ? 4 : 0;
        const int order = tolower((unsigned char)*a) - tolower((unsigned char)*b);
        if (order || !*a)
            return order;
        a++, b++;
    }
    return 0;
}

int rd_name_compare(const char *a, const char *b) {
    return compare(a, b, true);
}

int rd_name_compare_patterns(const char *a, const char *b) {
    return compare(a, b, false);
}

bool rd_name_has_prefix(const char *name, const char *prefix) {
    name = rd_base_name(name);
    if (!*prefix || strncasecmp(name, prefix, strlen(prefix)) != 0)
        return false;
    name += strlen(prefix);
    return isdigit((unsigned char)*name) && name[strspn(name, digits)] == '.';
}

/* Where number `index` of the name starts, or NULL. */
static const char *number_at(const char *name, size_t index) {
    name = strpbrk(name, digits);
    for (; name && index > 0; index--)
        name = strpbrk(name + strspn(name, digits), digits);
    return name;
}

static uint64_t value_at(const char *name, size_t index) {
    const char *number = number_at(name, index);
    return number ? strtoull(number, NULL, 10) : 0;
}

double rd_name_last_number(const char *name) {
    double last = -1;
    name = rd_base_name(name);
    const char *extension = strrchr(name, '.');
    for (size_t i = 0; number_at(name, i) && (!extension || number_at(name, i) < extension); i++)
        last = (double)value_at(name, i);
    return last;
}

/* The smallest step of a number that always rises, or 0. */
static uint64_t step_of(const char *const *names, size_t count, size_t index) {
    uint64_t step = UINT64_MAX;
    for (size_t i = 1; i < count; i++) {
        const uint64_t before = value_at(names[i - 1], index);
        const uint64_t value = value_at(names[i], index);
        step = value > before ? RD_MIN(step, value - before) : 0;
    }
    return step;
}

static void print_renumbered(rd_text *text, const char *name, size_t index, uint64_t value) {
    const char *number = number_at(name, index);
    const size_t width = strspn(number, digits);
    rd_text_printf(text, "%.*s%0*ju%s", (int)(number - name), name, *number == '0' ? (int)width : 0,
                   (uintmax_t)value, number + width);
}

static void warn_of_gaps(const char *const *names, size_t count, size_t index, uint64_t step,
                         rd_report *report) {
    rd_text missing = {0};
    size_t gaps = 0;
    for (size_t i = 1; i < count; i++) {
        const uint64_t before = value_at(names[i - 1], index);
        const uint64_t value = value_at(names[i], index);
        if ((value - before) / step < 2 || ++gaps > GAPS_SHOWN)
            continue;
        rd_text_puts(&missing, gaps > 1 ? ", " : "");
        print_renumbered(&missing, names[i - 1], index, before + step);
        if ((value - before) / step > 2) {
            rd_text_puts(&missing, " to ");
            print_renumbered(&missing, names[i - 1], index, value - step);
        }
    }
    if (gaps > 0)
        rd_report_warn(report,
                       "the series has a gap, where it lacks %s%s; evenly spread angles will be "
                       "wrong, so give the angles of the %zu files that are there",
                       rd_text_string(&missing), gaps > GAPS_SHOWN ? " and more" : "", count);
    rd_text_free(&missing);
}

void rd_names_check_numbers(const char *const *names, size_t count, rd_report *report) {
    if (count < 2 || strcmp(names[0], names[count - 1]) == 0)
        return;
    for (size_t index = 0; number_at(names[0], index); index++) {
        const uint64_t step = step_of(names, count, index);
        if (step > 0) {
            warn_of_gaps(names, count, index, step, report);
            return;
        }
    }
    size_t i = 1;
    while (i + 1 < count && rd_name_last_number(names[i]) > rd_name_last_number(names[i - 1]))
        i++;
    rd_report_warn(report,
                   "the numbers of the series repeat or start again, as from %s to %s; check that "
                   "the files are one scan",
                   names[i - 1], names[i]);
}
