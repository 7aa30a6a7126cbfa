#include "operators/io/input/names.h"

#include "operators/base/text.h"
#include "operators/io/files/source.h"

#include <ctype.h>
#include <stdint.h>
#include <string.h>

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

/* An angle's minus sign, and the "@0001" of a stack's later files, make no other pattern. */
static const char *skip_ornament(const char *at, const char *start) {
    if (*at == '@' && isdigit((unsigned char)at[1]))
        return at + 1 + strspn(at + 1, digits);
    return at + (*at == '-' && at > start && at[-1] == '_' && isdigit((unsigned char)at[1]));
}

static int compare(const char *a, const char *b, bool by_value) {
    const char *const starts[2] = {a, b};
    while (*a || *b) {
        if (!by_value) {
            a = skip_ornament(a, starts[0]);
            b = skip_ornament(b, starts[1]);
        }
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

bool rd_name_is_like(const char *a, const char *b) {
    const char *base = rd_base_name(a), *ends[2] = {strrchr(a, '.'), strrchr(b, '.')};
    if (rd_name_compare_patterns(a, b) == 0)
        return ends[0] && !strcasestr(".h5.hdf5.nxs.nx", ends[0]); /* those would be whole scans */
    const rd_name_words words[2] = {rd_name_read_words(base), rd_name_read_words(rd_base_name(b))};
    return ends[0] && ends[1] && strcmp(ends[0], ends[1]) == 0 &&
           strncmp(a, b, (size_t)(base - a)) == 0 &&
           ((words[0].flat & words[1].flat) || (words[0].dark & words[1].dark));
}

const char *rd_name_number(const char *name, size_t index) {
    name = strpbrk(name, digits);
    for (; name && index > 0; index--)
        name = strpbrk(name + strspn(name, digits), digits);
    return name;
}

uint64_t rd_name_value(const char *name, size_t index) {
    const char *number = rd_name_number(name, index);
    return number ? strtoull(number, NULL, 10) : 0;
}

double rd_name_last_number(const char *name) {
    double last = -1;
    name = rd_base_name(name);
    const char *extension = strrchr(name, '.');
    for (size_t i = 0;
         rd_name_number(name, i) && (!extension || rd_name_number(name, i) < extension); i++)
        last = (double)rd_name_value(name, i);
    return last;
}
