#include "operators/base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void rd_error_set(rd_error *err, rd_status status, const char *parameter, const char *format, ...) {
    rd_error fresh = {.status = status}; /* the arguments may point into *err */
    va_list args;
    va_start(args, format);
    vsnprintf(fresh.detail, sizeof fresh.detail, format, args);
    va_end(args);
    snprintf(fresh.parameter, sizeof fresh.parameter, "%s", parameter ? parameter : "");
    *err = fresh;
}

static rd_status status_of_errno(int number) {
    switch (number) {
    case ENOENT:
    case ENOTDIR:
        return RD_ENOTFOUND;
    case EACCES:
    case EPERM:
    case EROFS:
        return RD_EFORBIDDEN;
    case ENOSPC:
    case EDQUOT:
    case EFBIG:
        return RD_ENOSPACE;
    case ENOMEM:
        return RD_ETOOBIG;
    case EISDIR:
    case ENAMETOOLONG:
    case ELOOP:
        return RD_EINVALID;
    default:
        return RD_EINTERNAL;
    }
}

void rd_error_set_errno(rd_error *err, const char *format, ...) {
    const int number = errno;
    char action[1024];
    char reason[128];
    va_list args;
    va_start(args, format);
    vsnprintf(action, sizeof action, format, args);
    va_end(args);
    rd_error_set(err, status_of_errno(number), NULL, "%s: %s", action,
                 strerror_r(number, reason, sizeof reason));
}

void rd_error_prefix(rd_error *err, const char *format, ...) {
    char place[512];
    va_list args;
    va_start(args, format);
    vsnprintf(place, sizeof place, format, args);
    va_end(args);
    const bool in_input = err->in_input;
    rd_error_set(err, err->status, err->parameter, "%s: %s", place, err->detail);
    err->in_input = in_input;
}

rd_status rd_blame_input(const char *parameter, rd_status st, rd_error *err) {
    if (st == RD_OK)
        return RD_OK;
    err->in_input = true;
    if (parameter && !err->parameter[0])
        snprintf(err->parameter, sizeof err->parameter, "%s", parameter);
    return st;
}

rd_fault rd_error_fault(const rd_error *err) {
    switch (err->status) {
    case RD_ESYNTAX:
    case RD_EFORMAT:
    case RD_EINVALID:
    case RD_ECONFLICT:
        return err->in_input ? RD_FAULT_INPUT : RD_FAULT_PARAMETERS;
    case RD_EFORBIDDEN:
    case RD_ENOTFOUND:
    case RD_ETOOBIG:
        return err->in_input       ? RD_FAULT_INPUT
               : err->parameter[0] ? RD_FAULT_PARAMETERS
                                   : RD_FAULT_MACHINE;
    default:
        return RD_FAULT_MACHINE;
    }
}
