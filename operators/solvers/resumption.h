/* Where a long solve saves its state now and then, to go on from there if it is killed. */
#pragma once

#include "operators/base/error.h"

typedef struct {
    const char *path;
    double interval, started; /* seconds; and when the whole job started, by rd_now() */
    bool keeps_end;           /* more work follows, so in a long job the result is saved too */
    bool (*has_room)(void *context, size_t bytes); /* books them on the disk */
    void *context;
} rd_resumption;
