/* An object that one piece of work leaves for the next on the same queue. Start it as {0}. */
#pragma once

#include <stddef.h>

typedef struct {
    void *object;
    void (*destroy)(void *object);
} rd_reusable;

static inline void rd_reusable_clear(rd_reusable *reusable) {
    if (reusable->object)
        reusable->destroy(reusable->object);
    *reusable = (rd_reusable){0};
}
