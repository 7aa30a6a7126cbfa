/* One error type. The code that finds a fault describes it; callers only add where it sits. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>

typedef enum {
    RD_OK,
    RD_ESYNTAX,    /* unreadable input */
    RD_EFORBIDDEN, /* not allowed by the settings, or outside the permitted folder */
    RD_ENOTFOUND,
    RD_ECONFLICT, /* clashes with the present state, such as a read-only array */
    RD_ETOOBIG,   /* past a stated limit, or more than the memory holds */
    RD_EFORMAT,   /* not a format that radond knows */
    RD_EINVALID,  /* readable but inconsistent */
    RD_ECANCELLED,
    RD_EBUSY,
    RD_ENOSPACE, /* full disk or quota */
    RD_EDEVICE,  /* OpenCL failed, or there is no device */
    RD_EINTERNAL
} rd_status;

typedef struct {
    rd_status status;
    bool in_input;      /* the data is at fault, not the parameters or the machine */
    char parameter[64]; /* the parameter at fault, or empty */
    char detail[4096];  /* the cause and the cure; large enough for a compiler's log */
} rd_error;

#define RD_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define RD_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define RD_MIN(a, b) ((a) < (b) ? (a) : (b))
#define RD_MAX(a, b) ((a) > (b) ? (a) : (b))

void rd_error_set(rd_error *err, rd_status status, const char *parameter, const char *format, ...)
    RD_PRINTF(4);
/* A macro, so that static analysis sees the status. `parameter` may be NULL. */
#define rd_fail(err, status, parameter, ...)                                                       \
    (rd_error_set(err, status, parameter, __VA_ARGS__), (rd_status)(status))

/* Appends errno's text, and picks the status from errno. */
void rd_error_set_errno(rd_error *err, const char *format, ...) RD_PRINTF(2);
static inline rd_status rd_error_status(const rd_error *err) {
    return err->status == RD_OK ? RD_EINTERNAL : err->status;
}
#define rd_fail_errno(err, ...) (rd_error_set_errno(err, __VA_ARGS__), rd_error_status(err))

/* Puts "<text>: " before the detail. */
void rd_error_prefix(rd_error *err, const char *format, ...) RD_PRINTF(2);
#define rd_error_within(err, ...) (rd_error_prefix(err, __VA_ARGS__), rd_error_status(err))

/* Marks a failure as the input's fault, and names `parameter` unless it names one. */
rd_status rd_blame_input(const char *parameter, rd_status st, rd_error *err);

typedef enum { RD_FAULT_MACHINE = 1, RD_FAULT_PARAMETERS, RD_FAULT_INPUT } rd_fault;
/* Whose fault it is. These are a command's exit statuses too. */
rd_fault rd_error_fault(const rd_error *err);

/* For functions that own something: needs `rd_status st` and a `done:` label. */
#define RD_TRY(call)                                                                               \
    do {                                                                                           \
        if ((st = (call)) != RD_OK)                                                                \
            goto done;                                                                             \
    } while (0)

/* For functions that own nothing. */
#define RD_CHECK(call)                                                                             \
    do {                                                                                           \
        const rd_status checked_ = (call);                                                         \
        if (checked_ != RD_OK)                                                                     \
            return checked_;                                                                       \
    } while (0)

#define rd_fail_memory(err) rd_fail(err, RD_ETOOBIG, NULL, "out of host memory")

/* Points `pointer` at `count` zeroed items; evaluates to a status. */
#define RD_ALLOC(pointer, count, err)                                                              \
    (((pointer) = calloc(RD_MAX((size_t)(count), (size_t)1), sizeof *(pointer)))                   \
         ? RD_OK                                                                                   \
         : rd_fail_memory(err))
