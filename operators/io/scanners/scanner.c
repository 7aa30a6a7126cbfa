#include "operators/io/scanners/scanner.h"

#include "operators/io/formats/angle_file.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

enum { RECOGNISED_WITHIN = 16384 };

static const rd_scanner *const scanners[] = {
#define RD_SCANNER(name) &rd_scanner_##name,
#include "operators/io/scanners/scanners.def"
#undef RD_SCANNER
};

const rd_scanner *rd_scanner_detect(const rd_source *source) {
    char head[RECOGNISED_WITHIN];
    const rd_scanner *found = NULL;
    rd_bytes bytes = {0};
    rd_lines lines = {0};
    rd_error ignored;
    const size_t size =
        rd_bytes_open(source, &bytes, &ignored) ? 0 : RD_MIN(bytes.size, sizeof head);
    const bool has_keys = size > 0 && rd_bytes_read(&bytes, 0, size, head, &ignored) == RD_OK &&
                          (memchr(head, '=', size) || memchr(head, ':', size)) &&
                          rd_lines_read(head, size, &lines, &ignored) == RD_OK;
    for (size_t i = 0; has_keys && i < RD_COUNT(scanners) && !found; i++)
        if (scanners[i]->recognise && scanners[i]->recognise(&(rd_keys){.lines = &lines}))
            found = scanners[i];
    rd_lines_free(&lines);
    rd_bytes_close(&bytes);
    return found;
}

static const rd_scanner *container_maker(const char *head, size_t size) {
    for (size_t i = 0; i < RD_COUNT(scanners); i++)
        if (scanners[i]->probe && scanners[i]->probe(head, size))
            return scanners[i];
    return NULL;
}

static bool is_container(const char *head, size_t size) {
    return container_maker(head, size);
}

static rd_status open_container(rd_reading *reading, rd_dataset *dataset, rd_error *err) {
    char head[RD_HEAD_BYTES + 1] = "";
    const size_t size = RD_MIN(reading->bytes.size, (uint64_t)RD_HEAD_BYTES);
    RD_CHECK(rd_bytes_read(&reading->bytes, 0, size, head, err));
    const rd_scanner *scanner = container_maker(head, size);
    if (!scanner)
        return rd_fail(err, RD_ECONFLICT, NULL, "the file changed while it was being read");
    dataset->format = scanner->name;
    return scanner->open(reading, dataset, err);
}

const rd_format rd_format_container = {"container", is_container, open_container};

const rd_scanner *rd_scanner_by_file_name(const char *name) {
    for (size_t i = 0; i < RD_COUNT(scanners); i++)
        if (rd_patterns_match(scanners[i]->main_files, name))
            return rd_patterns_match(scanners[i]->side_files, name) ? NULL : scanners[i];
    return NULL;
}

bool rd_patterns_match(const char *patterns, const char *name) {
    for (rd_cell cell; rd_cell_next(&patterns, '|', &cell);) {
        rd_label pattern;
        snprintf(pattern.text, sizeof pattern.text, "%.*s", (int)cell.size, cell.text);
        if (fnmatch(pattern.text, rd_base_name(name), FNM_CASEFOLD) == 0)
            return true;
    }
    return false;
}

rd_status rd_scanner_read(const rd_scanner *scanner, const rd_source *source,
                          const rd_read_options *options, rd_keys keys,
                          rd_acquisition *acquisition) {
    const char *name = rd_base_name(source->name);
    const char *extension = strrchr(name, '.');
    snprintf(keys.stem.text, sizeof keys.stem.text, "%.*s",
             (int)(extension ? (size_t)(extension - name) : strlen(name)), name);
    rd_lines lines = {0};
    *acquisition = rd_acquisition_new();
    keys.lines = &lines;
    keys.status = rd_source_lines(source, options, &lines, keys.err);
    if (keys.status == RD_OK)
        scanner->read(&keys, acquisition);
    rd_lines_free(&lines);
    return keys.status == RD_OK ? RD_OK : rd_error_within(keys.err, "%s", source->name);
}
