/* Doubles as text that reads back exactly. A scan has thousands of angles, so numbers of a usual
 * size are printed with integer arithmetic, to the same digits as by printf. */
#include "operators/base/text.h"

#include <math.h>
#include <stdint.h>
#include <stdio.h>

enum { FEWEST_DIGITS = 15, MOST_DIGITS = 17, TEXT_SIZE = 32 };

#ifdef __SIZEOF_INT128__
__extension__ typedef unsigned __int128 wide;

/* Rounds to `decimals` places, and says whether no other double is nearer to that. */
static bool round_exactly(double size, int decimals, uint64_t *digits) {
    int exponent = 0;
    const uint64_t mantissa = (uint64_t)(frexp(size, &exponent) * 0x1p53);
    const int shift = 53 - exponent - decimals;
    uint64_t spacing = 1; /* of doubles, in the units of `exact` */
    for (int i = 0; i < decimals; i++)
        spacing *= 5;
    const wide exact = (wide)mantissa * spacing;
    const wide to_even = ((wide)1 << (shift - 1)) - 1 + ((exact >> shift) & 1);
    *digits = (uint64_t)((exact + to_even) >> shift);
    const wide rounded = (wide)*digits << shift;
    if (rounded >= exact)
        return 2 * (rounded - exact) < spacing;
    return (mantissa == (uint64_t)1 << 52 ? 4 : 2) * (exact - rounded) < spacing;
}

static void print_fixed(rd_text *text, bool negative, uint64_t digits, int decimals) {
    char room[TEXT_SIZE];
    char *start = room + sizeof room;
    for (; decimals > 0 && digits % 10 == 0; decimals--)
        digits /= 10;
    for (; digits > 0 || decimals >= 0; digits /= 10) {
        *--start = (char)('0' + digits % 10);
        if (--decimals == 0)
            *--start = '.';
    }
    if (negative)
        *--start = '-';
    rd_text_append(text, start, (size_t)(room + sizeof room - start));
}

static bool print_usual(rd_text *text, double value) {
    static const double powers[] = {1e-4, 1e-3, 1e-2, 1e-1, 1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7};
    const double size = fabs(value);
    if (!(size >= powers[0] && size < 1e8))
        return false;
    int whole_digits = -4;
    for (size_t i = 0; i < RD_COUNT(powers); i++)
        whole_digits += size >= powers[i];
    uint64_t digits = 0;
    for (int count = FEWEST_DIGITS; count <= MOST_DIGITS; count++) {
        if (round_exactly(size, count - whole_digits, &digits)) {
            print_fixed(text, value < 0, digits, count - whole_digits);
            return true;
        }
    }
    return false;
}
#endif

void rd_text_number(rd_text *text, double value) {
#ifdef __SIZEOF_INT128__
    if (print_usual(text, value))
        return;
#endif
    char digits[TEXT_SIZE];
    for (int precision = FEWEST_DIGITS; precision <= MOST_DIGITS; precision++) {
        snprintf(digits, sizeof digits, "%.*g", precision, value);
        if (strtod(digits, NULL) == value)
            break;
    }
    rd_text_puts(text, digits);
}
