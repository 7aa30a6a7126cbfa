/* Entity tags, conditions and ranges, as RFC 9110 has them. */
#pragma once

#include "server/http/exchange.h"

/* Gives the answer a tag, which starts with `version` and differs with the query and Accept. Says
 * whether If-None-Match has it already. */
bool rd_entity_is_known(rd_exchange *exchange, const char *version);
/* For a request that changes a resource whose version is now `version`, or "" if there is none.
 * Refuses a failed condition, and a body that is only a part. */
rd_status rd_entity_check_change(rd_exchange *exchange, const char *version, rd_error *err);
/* Narrows `*size` bytes to the one range that is asked for, if the answer has a tag. Gives the
 * status: 200, 206 or 416. */
unsigned rd_entity_range(const rd_exchange *exchange, uint64_t *first, uint64_t *size);
