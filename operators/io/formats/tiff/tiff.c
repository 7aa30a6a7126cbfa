/* TIFF. tiff_read.c reads it. */
#include "operators/io/formats/tiff/tiff_file.h"

#include <string.h>

static bool probe(const char *head, size_t size) {
    return size >= 4 && (memcmp(head, "II*\0", 4) == 0 || memcmp(head, "MM\0*", 4) == 0 ||
                         memcmp(head, "II+\0", 4) == 0 || memcmp(head, "MM\0+", 4) == 0);
}

const rd_format rd_format_tiff = {.name = "tiff", .probe = probe, .open = rd_tiff_read};
