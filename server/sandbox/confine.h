/* Takes rights away from this process, for good, as far as the system can. */
#pragma once

#include "operators/base/error.h"

typedef struct {
    bool files;        /* Landlock: it reads only the system's libraries and its own folder */
    bool system_calls; /* seccomp: no network, and no reach into other processes */
} rd_confinement;

/* Call it before any thread starts. The working directory stays writable. */
rd_status rd_confine(double seconds, size_t memory_bytes, rd_confinement *achieved, rd_error *err);
/* Also forbids, for every thread, starting programs and processes. Says whether it could. */
bool rd_confine_to_this_process(void);
