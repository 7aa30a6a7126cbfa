/* Who is let in: the Host and Origin checks, the token, and the page's session cookie. */
#pragma once

#include "server/http/exchange.h"

/* Refuses to serve beyond this machine with neither a token nor --no-auth. */
rd_status rd_access_new(const rd_server_options *options, bool loopback, rd_access **out,
                        rd_error *err);
void rd_access_free(rd_access *access);

/* Refuses a foreign Host or Origin. */
rd_status rd_access_check_site(const rd_exchange *exchange, rd_error *err);
/* For routes that are not open to all. */
rd_status rd_access_check_client(rd_exchange *exchange, rd_error *err);
/* The request's Origin if --allow-origin lists it, else NULL. */
const char *rd_access_shared_origin(const rd_exchange *exchange);
