/* The routes for captures, profiles, counters and uploaded kernels. */
#include "operators/io/files/bytes.h"
#include "operators/runtime/program.h"
#include "operators/runtime/transfers.h"
#include "operators/text/json.h"
#include "server/captures/documents.h"
#include "server/http/reply.h"

static rd_runtime *runtime_of(const rd_exchange *exchange) {
    return rd_service_of(exchange)->engine->runtime;
}

rd_status rd_handle_devices(rd_exchange *exchange, rd_error *err) {
    return rd_reply_json(exchange, MHD_HTTP_OK, rd_devices_json(runtime_of(exchange)), err);
}

rd_status rd_handle_programs(rd_exchange *exchange, rd_error *err) {
    return rd_reply_json(exchange, MHD_HTTP_OK, rd_programs_json(runtime_of(exchange)), err);
}

rd_status rd_handle_programs_clear(rd_exchange *exchange, rd_error *err) {
    rd_runtime_forget_programs(runtime_of(exchange));
    return rd_reply_nothing(exchange, err);
}

rd_status rd_handle_transfers(rd_exchange *exchange, rd_error *err) {
    return rd_reply_json(exchange, MHD_HTTP_OK, rd_transfers_json(runtime_of(exchange)), err);
}

rd_status rd_handle_transfers_reset(rd_exchange *exchange, rd_error *err) {
    rd_runtime_reset_transfers(runtime_of(exchange));
    return rd_reply_nothing(exchange, err);
}

rd_status rd_handle_record(rd_exchange *exchange, rd_error *err) {
    const char *call = *exchange->argument[1] ? exchange->argument[1] : NULL;
    const char *media_type = NULL;
    rd_text body = {0};
    rd_status st = rd_records_get(rd_service_of(exchange)->records, exchange->argument[0], call,
                                  &body, &media_type, err);
    if (st == RD_OK)
        st = rd_reply_text(exchange, MHD_HTTP_OK, &body, media_type, err);
    rd_text_free(&body);
    return st;
}

rd_status rd_handle_record_delete(rd_exchange *exchange, rd_error *err) {
    RD_CHECK(rd_records_remove(rd_service_of(exchange)->records, exchange->argument[0], err));
    return rd_reply_nothing(exchange, err);
}

static rd_status read_document(const rd_exchange *exchange, cJSON **document, rd_error *err) {
    if (exchange->request->input_count != 1)
        return rd_fail(err, RD_ESYNTAX, NULL, "send one JSON document as the body");
    const rd_read_options limits = rd_engine_read_options(rd_service_of(exchange)->engine);
    rd_status st = RD_OK;
    rd_bytes bytes = {0};
    rd_text text = {0};
    RD_TRY(rd_bytes_open(&exchange->request->inputs[0].source, &bytes, err));
    RD_TRY(rd_bytes_load(&bytes, 0, bytes.size, limits.max_memory, &text, err));
    RD_TRY(rd_json_parse(text.data, text.size, limits.max_json_depth, document, err));
done:
    rd_text_free(&text);
    rd_bytes_close(&bytes);
    return st;
}

rd_status rd_handle_kernel(rd_exchange *exchange, rd_error *err) {
    const rd_service *service = rd_service_of(exchange);
    cJSON *request = NULL;
    cJSON *answer = NULL;
    /* When uploads are off, the body is not even parsed: the refusal is the only answer. */
    if (service->kernel_upload.allow_kernel_upload)
        RD_CHECK(read_document(exchange, &request, err));
    const rd_status st =
        rd_upload_run(&service->kernel_upload, rd_runtime_device(service->engine->runtime, 0),
                      service->store, request, &answer, err);
    cJSON_Delete(request);
    return st == RD_OK ? rd_reply_json(exchange, MHD_HTTP_OK, answer, err) : st;
}
