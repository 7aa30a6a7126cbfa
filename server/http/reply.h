/* Answers. Each rd_reply_* that takes a body replaces the exchange's answer; headers come after. */
#pragma once

#include "server/http/entity.h"

/* Takes over the response, which may be the NULL of a failed allocation. */
rd_status rd_reply(rd_exchange *exchange, unsigned status, struct MHD_Response *response,
                   const char *media_type, rd_error *err);
/* Takes over the text's bytes. */
rd_status rd_reply_text(rd_exchange *exchange, unsigned status, rd_text *text,
                        const char *media_type, rd_error *err);
/* Takes over the document, which may be the NULL of a failed allocation. */
rd_status rd_reply_json(rd_exchange *exchange, unsigned status, cJSON *document, rd_error *err);
/* Answers {"<name>": list}, and takes over the list. */
rd_status rd_reply_list(rd_exchange *exchange, const char *name, cJSON *list, rd_error *err);
/* The file may be removed as soon as this returns. */
rd_status rd_reply_file(rd_exchange *exchange, const char *path, const char *media_type,
                        rd_error *err);
rd_status rd_reply_not_modified(rd_exchange *exchange, rd_error *err);
rd_status rd_reply_nothing(rd_exchange *exchange, rd_error *err);
/* The exchange's error, as RFC 9457 has it. */
rd_status rd_reply_problem(rd_exchange *exchange, rd_error *err);

/* Whatever is not printable ASCII is written as a JSON escape, so any text is safe here. An
 * empty value gives no header. */
void rd_reply_header(rd_exchange *exchange, const char *name, const char *format, ...) RD_PRINTF(3);
/* Radond-Warning, Radond-Finding and Radond-Info, from what rd_report_json gives; `info` may be
 * NULL. */
void rd_reply_info(rd_exchange *exchange, const cJSON *info);
/* The same, from a result's report and metadata. */
void rd_reply_findings(rd_exchange *exchange, const rd_result *result);
void rd_reply_kept(rd_exchange *exchange, const rd_kept *kept);
/* The name under which a browser saves the answer. */
void rd_reply_file_name(rd_exchange *exchange, const char *stem, const char *extension);

/* Appends UTF-8 text as printable ASCII, with \uXXXX for the rest. */
void rd_text_ascii(rd_text *text, const char *string);
