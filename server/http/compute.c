/* The route of every operation. */
#include "server/http/export.h"
#include "server/http/reply.h"

#include <stdio.h>

static rd_directive directive(void *context) {
    const rd_exchange *exchange = context;
    return exchange->server->cancelling || rd_socket_is_closed(exchange->socket) ? RD_CANCEL
                                                                                 : RD_CONTINUE;
}

static rd_status send_result(rd_exchange *exchange, rd_result *result, rd_error *err) {
    RD_CHECK(result->path
                 ? rd_reply_file(exchange, result->path, result->media_type, err)
                 : rd_reply_text(exchange, MHD_HTTP_OK, &result->bytes, result->media_type, err));
    rd_reply_file_name(exchange, exchange->route.id, result->extension);
    return RD_OK;
}

/* A failure is answered here, for its warnings and its capture are what explain it. */
static rd_status send_failure(rd_exchange *exchange, rd_status st, rd_error *err) {
    exchange->error = *err;
    exchange->error.status = st;
    if (st == RD_ECANCELLED && exchange->server->cancelling)
        rd_error_set(&exchange->error, RD_EBUSY, NULL,
                     "the service stopped before the work was done; try again when it is back, or "
                     "use async=true, which outlasts a restart");
    return rd_reply_problem(exchange, err);
}

static rd_status run(rd_exchange *exchange, rd_computation *computation, rd_error *err) {
    const rd_service *service = rd_service_of(exchange);
    const rd_monitor monitor = {.context = exchange, .directive = directive};
    const rd_estimate estimate = rd_computation_estimate(computation);
    const char *input = rd_settings_get(rd_computation_settings(computation), "input");
    rd_ticket ticket = {rd_demand_of(&estimate), rd_wall_time(),
                        .preferred = input ? rd_store_device_of(service->store, input) : NULL};
    rd_result result = {0};
    rd_status st = rd_runner_wait(service->runner, &ticket, &monitor, err);
    if (st == RD_OK) {
        const rd_run_options options = {&monitor, .first_device = ticket.device,
                                        .is_long = ticket.line != RD_LINE_QUICK};
        st = rd_computation_run(computation, &options, &result, err);
        rd_runner_leave(service->runner, &ticket);
    }
    const rd_kept kept = rd_keep_records(service->records, &result);
    RD_TRY(st == RD_OK ? send_result(exchange, &result, err) : send_failure(exchange, st, err));
    rd_reply_findings(exchange, &result);
    snprintf(exchange->timing, sizeof exchange->timing, "%s", result.server_timing);
    rd_reply_kept(exchange, &kept);
done:
    rd_result_free(&result);
    return st;
}

rd_status rd_handle_compute(rd_exchange *exchange, rd_error *err) {
    const rd_format_info *accepted = rd_accepted_format(exchange);
    if (accepted)
        RD_CHECK(rd_string_printf(&exchange->request->preferred_format, err, "%s", accepted->name));
    rd_computation *computation = NULL;
    const rd_named_arrays arrays = rd_store_arrays(rd_service_of(exchange)->store);
    RD_CHECK(rd_computation_new(rd_service_of(exchange)->engine, &arrays, exchange->request, NULL,
                                &computation, err));
    const bool async = rd_computation_estimate(computation).async;
    const rd_status st = async ? RD_OK : run(exchange, computation, err);
    rd_computation_free(computation);
    return async ? rd_handle_job_submit(exchange, err) : st;
}
