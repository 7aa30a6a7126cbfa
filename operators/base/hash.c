#include "operators/base/hash.h"

#include <nettle/base16.h>
#include <string.h>

void rd_hash_init(rd_hash *hash) {
    sha256_init(&hash->context);
}

void rd_hash_bytes(rd_hash *hash, const void *bytes, size_t size) {
    sha256_update(&hash->context, size, bytes);
}

void rd_hash_string(rd_hash *hash, const char *string) {
    string = string ? string : "";
    rd_hash_bytes(hash, string, strlen(string) + 1);
}

rd_digest rd_hash_finish(rd_hash *hash) {
    uint8_t raw[SHA256_DIGEST_SIZE];
    rd_digest digest = {""};
    sha256_digest(&hash->context, sizeof raw, raw);
    base16_encode_update(digest.hex, sizeof raw, raw);
    return digest;
}
