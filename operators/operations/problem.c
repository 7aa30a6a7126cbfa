#include "operators/operations/problem.h"

unsigned rd_http_status(rd_status status) {
    static const unsigned statuses[] = {
        [RD_OK] = 500,        [RD_ESYNTAX] = 400,    [RD_EFORBIDDEN] = 403, [RD_ENOTFOUND] = 404,
        [RD_ECONFLICT] = 409, [RD_ETOOBIG] = 413,    [RD_EFORMAT] = 415,    [RD_EINVALID] = 422,
        [RD_EBUSY] = 503,     [RD_ECANCELLED] = 409, [RD_ENOSPACE] = 507,   [RD_EDEVICE] = 500,
        [RD_EINTERNAL] = 500};
    return statuses[status];
}

cJSON *rd_problem_json(const rd_error *error, unsigned http_status) {
    cJSON *problem = cJSON_CreateObject();
    cJSON_AddStringToObject(problem, "type", "about:blank");
    cJSON_AddNumberToObject(problem, "status", http_status);
    cJSON_AddStringToObject(problem, "detail", error->detail);
    if (*error->parameter)
        cJSON_AddStringToObject(problem, "parameter", error->parameter);
    return problem;
}
