#pragma once

#include "server/http/exchange.h"

/* Writes the request's line of JSON to stderr. Rather than hold up the service behind a reader
 * that has stalled, it drops the line, and gives false. */
bool rd_log_request(const rd_exchange *exchange, unsigned status, double seconds);
/* The same for a job that has ended. */
void rd_log_job(const cJSON *description);
