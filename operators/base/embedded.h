/* Files compiled into the program by kernels/embed.sh. */
#pragma once

#include <stddef.h>
#include <string.h>

typedef struct {
    const char *path; /* from the project's root; NULL ends a table */
    const char *data; /* followed by a NUL */
    size_t size;
} rd_embedded;

static inline const rd_embedded *rd_embedded_find(const rd_embedded *table, const char *path) {
    for (; table->path; table++)
        if (strcmp(table->path, path) == 0)
            return table;
    return NULL;
}
