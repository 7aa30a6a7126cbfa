/* SHA-256 over a sequence of fields. */
#pragma once

#include <nettle/sha2.h>
#include <stddef.h>

typedef struct {
    struct sha256_ctx context;
} rd_hash;

typedef struct {
    char hex[2 * SHA256_DIGEST_SIZE + 1];
} rd_digest;

void rd_hash_init(rd_hash *hash);
void rd_hash_bytes(rd_hash *hash, const void *bytes, size_t size);
/* Includes the NUL, so that "ab","c" and "a","bc" differ. NULL counts as empty. */
void rd_hash_string(rd_hash *hash, const char *string);
rd_digest rd_hash_finish(rd_hash *hash);
