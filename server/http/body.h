/* Reads the query, and the body or form as it streams in, into the exchange's request. What is
 * small stays in memory, and the rest goes to the scratch folder. */
#pragma once

#include "server/http/exchange.h"

rd_status rd_body_read_query(rd_exchange *exchange, rd_error *err);
/* Whether a body follows the headers. */
bool rd_body_is_expected(const rd_exchange *exchange);
rd_status rd_body_begin(rd_exchange *exchange, rd_error *err);
rd_status rd_body_feed(rd_body *body, const char *bytes, size_t size, rd_error *err);
rd_status rd_body_finish(rd_body *body, rd_error *err);
void rd_body_free(rd_body *body);
