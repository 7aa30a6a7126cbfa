#include "operators/text/base64.h"

#include <nettle/base64.h>
#include <string.h>

void rd_base64_encode(rd_text *text, const void *bytes, size_t size) {
    const size_t length = BASE64_ENCODE_RAW_LENGTH(size);
    if (!rd_text_reserve(text, length))
        return;
    base64_encode_raw(text->data + text->size, size, bytes);
    text->size += length;
    text->data[text->size] = '\0';
}

rd_status rd_base64_decode(const char *text, rd_text *bytes, rd_error *err) {
    static const char marker[] = ";base64,";
    if (strncmp(text, "data:", 5) == 0 && strstr(text, marker))
        text = strstr(text, marker) + strlen(marker);
    const size_t length = strlen(text);
    if (!rd_text_reserve(bytes, BASE64_DECODE_LENGTH(length)))
        return rd_fail_memory(err);
    struct base64_decode_ctx context;
    if (strpbrk(text, "-_"))
        base64url_decode_init(&context);
    else
        base64_decode_init(&context);
    size_t size = 0;
    const bool valid =
        base64_decode_update(&context, &size, (uint8_t *)bytes->data + bytes->size, length, text);
    bytes->size += valid ? size : 0;
    bytes->data[bytes->size] = '\0';
    return valid ? RD_OK : rd_fail(err, RD_ESYNTAX, NULL, "the text is not valid base64");
}
