/* Counts of requests, for /metrics. */
#pragma once

#include "server/http/exchange.h"

rd_status rd_metrics_new(rd_metrics **out, rd_error *err);
void rd_metrics_free(rd_metrics *metrics);
/* Counts and logs an exchange that has ended; `delivered` is false when the connection broke. */
void rd_metrics_record(const rd_exchange *exchange, bool delivered);
