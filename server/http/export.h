/* Answers with an array that exists already, or with one slice of it, in any format. */
#pragma once

#include "server/http/exchange.h"

extern const rd_param_group rd_export_params, rd_preview_params;

/* The format that the Accept header likes best, or NULL. */
const rd_format_info *rd_accepted_format(const rd_exchange *exchange);

/* `stem` starts the file's name. */
typedef rd_status rd_exporter(rd_exchange *exchange, const rd_dataset *dataset, const char *stem,
                              rd_error *err);
/* As the query's rd_export_params ask. */
rd_exporter rd_export_dataset;
/* A picture, or the middle slice of a volume, as the query's rd_preview_params ask. */
rd_exporter rd_export_preview;
/* Answers 204 if the query allows it; else gives RD_ECONFLICT, and `err` keeps its reason. */
rd_status rd_export_no_preview(rd_exchange *exchange, rd_error *err);
