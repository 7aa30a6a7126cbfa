/* MRC2014: a header of 1024 bytes, an extended header, then the samples. The extended header holds
 * the metadata. */
#include "operators/io/formats/mrc.h"
#include "operators/io/formats/document.h"
#include "operators/io/scanners/side_files.h"

#include <string.h>

enum { NUMERIC_WORDS = 52, IMOD_STAMP = 1146047817, IMOD_SIGNED_BYTES = 1, LAST_MODE = 101 };

static bool is_plausible(const struct rd_mrc_header *h) {
    const bool sized = h->size[0] > 0 && h->size[1] > 0 && h->size[2] > 0;
    int axes = 0;
    for (int i = 0; i < 3; i++)
        axes |= h->axes[i] >= 1 && h->axes[i] <= 3 ? 1 << h->axes[i] : 0;
    /* Older files lack the mark, and simple writers leave the axes out. */
    return sized && h->mode >= 0 && h->mode <= LAST_MODE &&
           (axes == 14 || (memcmp(h->mark, "MAP", 3) == 0 && axes == 0));
}

/* The stamp of the byte order is often wrong, so the numbers decide. */
static bool read_header(const void *bytes, struct rd_mrc_header *h, bool *big_endian) {
    memcpy(h, bytes, sizeof *h);
    *big_endian = h->machine[0] == 0x11;
    for (int attempt = 0; attempt < 2; attempt++, *big_endian = !*big_endian) {
        uint32_t words[NUMERIC_WORDS];
        memcpy(words, bytes, sizeof words);
        rd_samples_swap(words, sizeof *words, *big_endian ? NUMERIC_WORDS : 0);
        memcpy(h, words, sizeof words);
        if (is_plausible(h))
            return true;
    }
    return false;
}

static bool probe(const char *head, size_t size) {
    struct rd_mrc_header h;
    bool big_endian = false;
    return size >= offsetof(struct rd_mrc_header, mark) && read_header(head, &h, &big_endian);
}

static rd_status read_tilt_file(const rd_reading *reading, cJSON *metadata, rd_error *err) {
    static const char *const extensions[] = {"tlt", "rawtlt", "TLT", "RAWTLT"};
    const rd_source *source = reading->source;
    const char *name = rd_base_name(source->path);
    const int stem = (int)(strrchr(name, '.') ? strrchr(name, '.') - name : (long)strlen(name));
    rd_status st = RD_ENOTFOUND;
    for (size_t i = 0; i < RD_COUNT(extensions) && st == RD_ENOTFOUND; i++) {
        char *side_name = NULL;
        char *path = NULL;
        RD_CHECK(rd_string_printf(&side_name, err, "%.*s.%s", stem, name, extensions[i]));
        st = rd_path_beside(source->root, source->path, side_name, &path, err);
        if (st == RD_OK)
            st = rd_side_file_read(
                &(rd_source){.name = side_name, .path = path, .root = source->root},
                reading->options, reading->report, metadata, NULL, err);
        free(path);
        free(side_name);
    }
    return st == RD_ENOTFOUND ? RD_OK : st;
}

static rd_status open_mrc(rd_reading *reading, rd_dataset *dataset, rd_error *err) {
    char bytes[sizeof(struct rd_mrc_header)];
    struct rd_mrc_header h;
    rd_raw_layout layout = {0};
    RD_CHECK(rd_bytes_read(&reading->bytes, 0, sizeof bytes, bytes, err));
    if (!read_header(bytes, &h, &layout.big_endian) || h.extended_bytes < 0)
        return rd_fail(err, RD_ESYNTAX, NULL, "the MRC header is damaged");
    size_t i = 0;
    while (i < RD_COUNT(rd_mrc_modes) && rd_mrc_modes[i].mode != h.mode)
        i++;
    if (i == RD_COUNT(rd_mrc_modes))
        return rd_fail(err, RD_EINVALID, NULL,
                       "MRC mode %d is not supported; save it in mode 0, 1, 2, 6 or 12", h.mode);
    const bool unsigned_bytes =
        h.mode == 0 && h.imod_stamp == IMOD_STAMP && !(h.imod_flags & IMOD_SIGNED_BYTES);
    const rd_dtype dtype = unsigned_bytes ? RD_UINT8 : rd_mrc_modes[i].dtype;
    layout.space = h.size[2] == 1 ? (rd_space){dtype, 2, {h.size[1], h.size[0]}}
                                  : rd_space3(dtype, h.size[2], h.size[1], h.size[0]);
    layout.offset = sizeof h + (uint64_t)h.extended_bytes;
    RD_CHECK(rd_frames_raw(&reading->bytes, &layout, &dataset->data, err));
    RD_CHECK(rd_document_read(reading, sizeof h, h.extended_bytes, dataset->metadata, err));
    if (reading->in_series || !reading->source->path || !reading->source->root)
        return RD_OK;
    return read_tilt_file(reading, dataset->metadata, err);
}

const rd_format rd_format_mrc = {.name = "mrc", .probe = probe, .open = open_mrc};
