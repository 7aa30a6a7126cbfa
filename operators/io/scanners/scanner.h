/* What a scanner's file provides. To add one, write such a file and list it in scanners.def. */
#pragma once

#include "operators/io/formats/format.h"
#include "operators/io/scanners/acquisition.h"
#include "operators/io/scanners/keys.h"

/* Files are named by shell patterns with '|' between them, which match in any letter case. */
typedef struct {
    const char *name;
    const char *main_files;    /* the usual names of its settings, or of its containers */
    const char *side_files;    /* what it saves beside them, but is no scan and no list of angles */
    const char *flats, *darks; /* NULL where it saves frames that are already corrected */
    bool flats_at_views;       /* a flat's number is that of the view before which it was taken */

    /* A scanner saves either a folder of frames with a settings file... */
    bool (*recognise)(const rd_keys *start_of_file);
    void (*read)(rd_keys *keys, rd_acquisition *acquisition);
    /* ...or a container with everything in it. These two are as for a format. */
    bool (*probe)(const char *head, size_t size);
    rd_status (*open)(rd_reading *reading, rd_dataset *dataset, rd_error *err);
} rd_scanner;

#define RD_SCANNER(name) extern const rd_scanner rd_scanner_##name;
#include "operators/io/scanners/scanners.def"
#undef RD_SCANNER

/* The scanner whose settings these are, told from its start; or NULL. */
const rd_scanner *rd_scanner_detect(const rd_source *source);
/* The scanner whose main files usually have such a name, or NULL. */
const rd_scanner *rd_scanner_by_file_name(const char *name);
/* Whether the name's last part fits one of the patterns, which may be NULL. */
bool rd_patterns_match(const char *patterns, const char *name);

/* Reads a settings file. `keys` brings the report, the error and the way to files beside it. The
 * caller frees the acquisition, also after a failure. */
rd_status rd_scanner_read(const rd_scanner *scanner, const rd_source *source,
                          const rd_read_options *options, rd_keys keys,
                          rd_acquisition *acquisition);
