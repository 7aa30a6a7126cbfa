#include "operators/io/input/scanner_folder.h"

#include "operators/io/formats/angle_file.h"

#include <stdio.h>
#include <string.h>

typedef struct {
    const rd_listing *listing;
    const char *settings;
    const rd_read_options *options;
} neighbourhood;

static int folder_length(const char *name) {
    return (int)(rd_base_name(name) - name);
}

static rd_status read_beside(void *context, const char *start, const char *end, rd_lines *lines,
                             rd_error *err) {
    const neighbourhood *n = context;
    char wanted[2048];
    snprintf(wanted, sizeof wanted, "%.*s%s%s", folder_length(n->settings), n->settings, start,
             end);
    for (size_t i = 0; i < n->listing->count; i++)
        if (strcasecmp(n->listing->files[i].source.name, wanted) == 0)
            return rd_source_lines(&n->listing->files[i].source, n->options, lines, err);
    return RD_OK;
}

static rd_status read_settings(const rd_listing *listing, const rd_read_options *options,
                               rd_report *report, rd_scanner_folder *scan, rd_error *err) {
    neighbourhood n = {listing, scan->settings->name, options};
    rd_acquisition_free(&scan->acquisition);
    return rd_scanner_read(
        scan->scanner, scan->settings, options,
        (rd_keys){.beside = read_beside, .context = &n, .report = report, .err = err},
        &scan->acquisition);
}

bool rd_scanner_folder_holds(const rd_scanner_folder *scan, const char *name) {
    const size_t length = strlen(scan->folder);
    return (size_t)folder_length(name) == length && strncasecmp(name, scan->folder, length) == 0;
}

/* They lie in the folder that the settings name, beside the settings, or one folder up. */
static void find_frames(const rd_listing *listing, rd_scanner_folder *scan) {
    const char *name = scan->settings->name, *below = scan->acquisition.folder.text;
    int length = folder_length(name);
    for (int place = *below ? 0 : 1; place < 3 && !scan->frames; place++) {
        if (place == 2 && length > 0)
            for (length--; length > 0 && name[length - 1] != '/';)
                length--;
        snprintf(scan->folder, sizeof scan->folder, "%.*s%s%s", length, name, place ? "" : below,
                 place ? "" : "/");
        for (const rd_listed *file = listing->files; file < listing->files + listing->count; file++)
            scan->frames +=
                rd_scanner_folder_holds(scan, file->source.name) &&
                rd_acquisition_has_frame(&scan->acquisition, rd_base_name(file->source.name));
    }
}

static bool lies_among_slices(const rd_scanner_folder *scan, const rd_scanner_folder *other) {
    return strlen(scan->folder) > strlen(other->folder) &&
           strncmp(scan->folder, other->folder, strlen(other->folder)) == 0;
}

static bool is_better(const rd_scanner_folder *a, const rd_scanner_folder *b) {
    if (!b->scanner || !a->frames != !b->frames)
        return !b->scanner || a->frames;
    if (strcmp(a->folder, b->folder) != 0)
        return lies_among_slices(b, a);
    if (a->acquisition.detail != b->acquisition.detail)
        return a->acquisition.detail > b->acquisition.detail;
    return strlen(a->settings->name) < strlen(b->settings->name);
}

rd_status rd_scanner_folder_consider(const rd_listing *listing, const rd_source *settings,
                                     const rd_read_options *options, rd_scanner_folder *best,
                                     rd_error *err) {
    rd_status st = RD_OK;
    rd_scanner_folder scan = {rd_scanner_detect(settings), .settings = settings};
    RD_TRY(read_settings(listing, options, NULL, &scan, err));
    find_frames(listing, &scan);
    if (scan.frames && best->frames && !lies_among_slices(&scan, best) &&
        !lies_among_slices(best, &scan) &&
        (strcmp(scan.folder, best->folder) != 0 ||
         strcasecmp(scan.acquisition.prefix.text, best->acquisition.prefix.text) != 0))
        RD_TRY(rd_fail(err, RD_EINVALID, NULL,
                       "there are several scans, or the parts of a connected one: %s and %s; name "
                       "the settings file of one",
                       best->settings->name, settings->name));
    if (is_better(&scan, best)) {
        const rd_scanner_folder worse = *best;
        *best = scan;
        scan = worse;
    }
done:
    rd_acquisition_free(&scan.acquisition);
    return st;
}

rd_status rd_scanner_folder_report(const rd_listing *listing, const rd_reading *reading,
                                   rd_scanner_folder *scan, rd_error *err) {
    return scan->scanner ? read_settings(listing, reading->options, reading->report, scan, err)
                         : RD_OK;
}
