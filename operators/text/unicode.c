#include "operators/text/unicode.h"

#include <stdint.h>
#include <string.h>

static void append_character(rd_text *text, uint32_t code) {
    static const uint8_t lead[] = {0x00, 0xc0, 0xe0, 0xf0};
    const int extra = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    uint8_t bytes[4] = {lead[extra] | code >> (6 * extra)};
    for (int i = 1; i <= extra; i++)
        bytes[i] = 0x80 | (code >> (6 * (extra - i)) & 0x3f);
    rd_text_append(text, bytes, (size_t)extra + 1);
}

static void append_utf16(rd_text *text, const uint8_t *bytes, size_t size, bool big_endian) {
    uint32_t high = 0;
    for (size_t i = 0; i + 1 < size; i += 2) {
        const uint32_t unit = (uint32_t)bytes[i + !big_endian] << 8 | bytes[i + big_endian];
        if (unit >> 10 == 0x36) {
            high = 0x10000 + ((unit & 0x3ff) << 10);
        } else {
            append_character(text, unit >> 10 == 0x37 && high ? high | (unit & 0x3ff) : unit);
            high = 0;
        }
    }
}

void rd_unicode_decode(rd_text *text, const void *bytes, size_t size) {
    const uint8_t *from = bytes;
    rd_text_reserve(text, 0);
    if (size >= 2 && (memcmp(from, "\xff\xfe", 2) == 0 || memcmp(from, "\xfe\xff", 2) == 0))
        append_utf16(text, from + 2, size - 2, from[0] == 0xfe);
    else if (size >= 3 && memcmp(from, "\xef\xbb\xbf", 3) == 0)
        rd_text_append(text, from + 3, size - 3);
    else
        rd_text_append(text, from, size);
}

size_t rd_utf8_length(const char *text) {
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const uint8_t *bytes = (const uint8_t *)text;
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
        return 0;
    const size_t length = 2 + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
    uint32_t code = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if (bytes[i] >> 6 != 2)
            return 0;
        code = code << 6 | (bytes[i] & 0x3f);
    }
    return code >= least[length] && code <= 0x10ffff && code >> 11 != 0x1b ? length : 0;
}
