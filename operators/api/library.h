/* What the files behind radond.h share. */
#pragma once

#include "operators/api/radond.h"
#include "operators/operations/computation.h"

#include <locale.h>
#include <pthread.h>
#include <stdatomic.h>

struct radond_device {
    rd_settings options;
    rd_engine engine;
};

struct radond_call {
    radond_device *device;
    rd_request *request;
    rd_computation *computation; /* made by the first run */
    rd_queue *queue;
    rd_result result;
    rd_text record;
    int (*progress)(void *context, double fraction);
    void *context;
    struct {
        void *buffer, *context;
        void (*shown)(void *context, size_t height, size_t width);
        pthread_t thread;
    } preview;
    atomic_bool is_cancelled;
    bool is_bare; /* the data is taken as it is, and no record is kept */
};

extern _Thread_local rd_error rd_library_error;

/* Each function of the library does its work between these two. */
locale_t rd_library_enter(void);
radond_status rd_library_leave(locale_t callers, rd_status st);
