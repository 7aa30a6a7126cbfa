/* HDF5. h5_scan.c reads it. */
#include "operators/io/formats/hdf5/h5_file.h"

#include <string.h>

static bool probe(const char *head, size_t size) {
    for (size_t at = 0; at + 4 <= size; at = RD_MAX(2 * at, (size_t)512)) /* after a user block */
        if (memcmp(head + at, "\x89HDF", 4) == 0)
            return true;
    return false;
}

const rd_format rd_format_h5 = {.name = "h5", .probe = probe, .open = rd_h5_read};
