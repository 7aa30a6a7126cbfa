#include "operators/text/unicode.h"

#include <iconv.h>
#include <stdint.h>
#include <string.h>

/* It ends where the text stops being UTF-16. */
static void append_utf16(rd_text *text, const void *bytes, size_t size) {
    size_t room = 2 * size;
    if (!rd_text_reserve(text, room))
        return;
    char *from = (char *)bytes, *to = text->data + text->size;
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    text->failed = (intptr_t)converter == -1;
    if (text->failed)
        return;
    iconv(converter, &from, &size, &to, &room);
    iconv_close(converter);
    text->size = (size_t)(to - text->data);
    *to = '\0';
}

void rd_unicode_decode(rd_text *text, const void *bytes, size_t size) {
    const uint8_t *from = bytes;
    rd_text_reserve(text, 0);
    if (size >= 2 && (memcmp(from, "\xff\xfe", 2) == 0 || memcmp(from, "\xfe\xff", 2) == 0))
        append_utf16(text, from, size);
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
