/* MRC2014: a header of 1024 bytes, an extended header, then the samples. The extended header holds
 * the metadata. */
#include "operators/io/formats/document.h"
#include "operators/io/scanners/side_files.h"

#include <string.h>

struct header {
    int32_t size[3], mode, start[3], grid[3]; /* columns first */
    float cell[3], cell_angles[3];
    int32_t axes[3];
    float lowest, highest, mean;
    int32_t space_group, extended_bytes, unused[2];
    char extended_type[4];
    int32_t version, unused_too[10], imod_stamp, imod_flags, unused_three[9];
    float origin[3];
    char mark[4], machine[4];
    float deviation;
    int32_t label_count;
    char labels[800];
};
_Static_assert(sizeof(struct header) == 1024, "the header has no padding");

enum { NUMERIC_WORDS = 52, IMOD_STAMP = 1146047817, IMOD_SIGNED_BYTES = 1, LAST_MODE = 101 };

static const struct {
    int32_t mode;
    rd_dtype dtype;
} modes[] = {{0, RD_INT8}, {1, RD_INT16}, {2, RD_FLOAT32}, {6, RD_UINT16}, {12, RD_FLOAT16}};

static bool is_plausible(const struct header *h) {
    const bool sized = h->size[0] > 0 && h->size[1] > 0 && h->size[2] > 0;
    int axes = 0;
    for (int i = 0; i < 3; i++)
        axes |= h->axes[i] >= 1 && h->axes[i] <= 3 ? 1 << h->axes[i] : 0;
    /* Older files lack the mark, and simple writers leave the axes out. */
    return sized && h->mode >= 0 && h->mode <= LAST_MODE &&
           (axes == 14 || (memcmp(h->mark, "MAP", 3) == 0 && axes == 0));
}

/* The stamp of the byte order is often wrong, so the numbers decide. */
static bool read_header(const void *bytes, struct header *h, bool *big_endian) {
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
    struct header h;
    bool big_endian = false;
    return size >= offsetof(struct header, mark) && read_header(head, &h, &big_endian);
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
    char bytes[sizeof(struct header)];
    struct header h;
    rd_raw_layout layout = {0};
    RD_CHECK(rd_bytes_read(&reading->bytes, 0, sizeof bytes, bytes, err));
    if (!read_header(bytes, &h, &layout.big_endian) || h.extended_bytes < 0)
        return rd_fail(err, RD_ESYNTAX, NULL, "the MRC header is damaged");
    size_t i = 0;
    while (i < RD_COUNT(modes) && modes[i].mode != h.mode)
        i++;
    if (i == RD_COUNT(modes))
        return rd_fail(err, RD_EINVALID, NULL,
                       "MRC mode %d is not supported; save it in mode 0, 1, 2, 6 or 12", h.mode);
    const bool unsigned_bytes =
        h.mode == 0 && h.imod_stamp == IMOD_STAMP && !(h.imod_flags & IMOD_SIGNED_BYTES);
    const rd_dtype dtype = unsigned_bytes ? RD_UINT8 : modes[i].dtype;
    layout.space = h.size[2] == 1 ? (rd_space){dtype, 2, {h.size[1], h.size[0]}}
                                  : rd_space3(dtype, h.size[2], h.size[1], h.size[0]);
    layout.offset = sizeof h + (uint64_t)h.extended_bytes;
    RD_CHECK(rd_frames_raw(&reading->bytes, &layout, &dataset->data, err));
    RD_CHECK(rd_document_read(reading, sizeof h, h.extended_bytes, dataset->metadata, err));
    if (reading->in_series || !reading->source->path || !reading->source->root)
        return RD_OK;
    return read_tilt_file(reading, dataset->metadata, err);
}

static rd_dtype stored_type(rd_dtype dtype) {
    for (size_t i = 0; i < RD_COUNT(modes); i++)
        if (modes[i].dtype == dtype)
            return dtype;
    return dtype == RD_UINT8 ? RD_UINT16 : RD_FLOAT32;
}

/* The document is not known yet. A large file gets ample room, as making more moves its samples. */
static rd_status begin(rd_writing *writing, rd_error *err) {
    const rd_space frames = rd_space_as_frames(&writing->space);
    if (RD_MAX(frames.dim[0], RD_MAX(frames.dim[1], frames.dim[2])) > INT32_MAX)
        return rd_fail(err, RD_EINVALID, "format", "an MRC's sides are below 2^31; use npy or h5");
    writing->data_offset = rd_space_bytes(&frames) > RD_SMALL_BYTES ? 256 << 10 : 2048;
    return RD_OK;
}

static rd_status move_samples(rd_writing *writing, uint64_t offset, rd_error *err) {
    enum { STEP = 1 << 20 };
    rd_status st = RD_OK;
    char *piece = NULL;
    RD_CHECK(RD_ALLOC(piece, STEP, err));
    for (size_t left = rd_space_bytes(&writing->space); left > 0;) {
        const size_t size = RD_MIN(left, (size_t)STEP);
        const rd_bytes bytes = rd_sink_bytes(writing->sink);
        left -= size;
        RD_TRY(rd_bytes_read(&bytes, writing->data_offset + left, size, piece, err));
        RD_TRY(rd_sink_write(writing->sink, offset + left, piece, size, err));
    }
    writing->data_offset = offset;
done:
    free(piece);
    return st;
}

static struct header header_of(const rd_writing *writing) {
    const rd_space frames = rd_space_as_frames(&writing->space);
    const double pixel_size = rd_document_pixel_size(writing->document);
    /* Statistics in this order mean "not determined". */
    struct header h = {.lowest = 0,
                       .highest = -1,
                       .mean = -2,
                       .deviation = -1,
                       .space_group = 1,
                       .extended_bytes = (int32_t)(writing->data_offset - sizeof h),
                       .extended_type = {'J', 'S', 'O', 'N'},
                       .version = 20141,
                       .mark = {'M', 'A', 'P', ' '},
                       .machine = {0x44, 0x44},
                       .label_count = 1,
                       .labels = "radond"};
    for (int i = 0; i < 3; i++) {
        h.size[i] = h.grid[i] = (int32_t)frames.dim[2 - i];
        h.cell[i] = (float)((pixel_size > 0 ? pixel_size : 1) * h.size[i]);
        h.cell_angles[i] = 90;
        h.axes[i] = i + 1;
    }
    for (size_t i = 0; i < RD_COUNT(modes); i++)
        h.mode = modes[i].dtype == frames.dtype ? modes[i].mode : h.mode;
    return h;
}

static rd_status finish(rd_writing *writing, rd_error *err) {
    rd_status st = RD_OK;
    rd_text text = {0};
    rd_json_print(&text, writing->document);
    RD_TRY(rd_text_check(&text, err));
    const size_t needed = sizeof(struct header) + text.size + 1;
    if (needed > writing->data_offset)
        RD_TRY(move_samples(writing, rd_round_up(needed, 1024), err));
    const struct header h = header_of(writing);
    RD_TRY(rd_sink_write(writing->sink, 0, &h, sizeof h, err));
    RD_TRY(rd_sink_write(writing->sink, sizeof h, text.data, text.size + 1, err));
done:
    rd_text_free(&text);
    return st;
}

const rd_format rd_format_mrc = {.info = {"mrc", "application/x-mrc", "mrc"},
                                 .aliases = "mrcs rec st",
                                 .probe = probe,
                                 .open = open_mrc,
                                 .signed_bytes = true,
                                 .stored_type = stored_type,
                                 .begin = begin,
                                 .finish = finish};
