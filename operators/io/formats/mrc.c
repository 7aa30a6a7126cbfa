/* MRC2014: a header of 1024 bytes, an extended header, then the samples. The extended header holds
 * the metadata. */
#include "operators/io/formats/mrc.h"
#include "operators/io/formats/angle_file.h"
#include "operators/io/formats/document.h"

#include <math.h>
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

/* SerialEM gives each section a line "TiltAngle = 12.5". */
static rd_status read_mdoc(const rd_source *source, const rd_read_options *options, cJSON *metadata,
                           rd_error *err) {
    rd_status st = RD_OK;
    rd_lines lines = {0};
    double *angles = NULL;
    size_t count = 0;
    RD_TRY(rd_source_lines(source, options, &lines, err));
    RD_TRY(RD_ALLOC(angles, lines.count, err));
    for (size_t i = 0; i < lines.count; i++)
        if (strncasecmp(lines.line[i].text, "TiltAngle", 9) == 0)
            angles[count++] =
                strtod(lines.line[i].text + 9 + strspn(lines.line[i].text + 9, " =\t"), NULL);
    if (count > 0)
        RD_TRY(rd_document_set_angles(metadata, angles, count, "deg", err));
done:
    free(angles);
    rd_lines_free(&lines);
    return st;
}

/* IMOD keeps the angles of ts_ali.mrc in ts.tlt. */
static rd_status read_tilt_file(const rd_reading *reading, cJSON *metadata, rd_error *err) {
    static const char *const extensions[] = {"tlt", "rawtlt", "TLT", "RAWTLT", "mdoc"};
    const rd_source *source = reading->source;
    const char *name = rd_base_name(source->path), *dot = strrchr(name, '.'),
               *stage = strrchr(name, '_');
    const bool is_aligned =
        stage && (strncmp(stage, "_ali.", 5) == 0 || strncmp(stage, "_preali.", 8) == 0);
    const char *const ends[] = {dot ? dot : strchr(name, 0), is_aligned ? stage : strchr(name, 0),
                                strchr(name, 0)};
    rd_status st = RD_ENOTFOUND;
    for (size_t i = 0; i < RD_COUNT(extensions) * RD_COUNT(ends) && st == RD_ENOTFOUND; i++) {
        const char *extension = extensions[i / RD_COUNT(ends)];
        char *side_name = NULL, *path = NULL;
        RD_CHECK(rd_string_printf(&side_name, err, "%.*s.%s",
                                  (int)(ends[i % RD_COUNT(ends)] - name), name, extension));
        st = rd_path_beside(source->root, source->path, side_name, &path, err);
        if (st == RD_OK)
            st = (strcmp(extension, "mdoc") == 0 ? read_mdoc : rd_angle_file_read)(
                &(rd_source){.name = side_name, .path = path, .root = source->root},
                reading->options, metadata, err);
        free(path);
        free(side_name);
    }
    return st == RD_ENOTFOUND ? RD_OK : st;
}

/* FEI's and SerialEM's extended headers have a record for each section. */
static rd_status read_own_tilts(const rd_bytes *bytes, const struct rd_mrc_header *h,
                                cJSON *metadata, rd_error *err) {
    enum { OLD_FEI_RECORD = 128, OLD_FEI_RECORDS = 1024, FEI_TILT_AT = 100 };
    const bool is_fei = memcmp(h->extended_type, "FEI", 3) == 0,
               is_serial = memcmp(h->extended_type, "SERI", 4) == 0 && (h->record[1] & 1);
    const bool is_old_fei =
        !h->extended_type[0] && h->extended_bytes == OLD_FEI_RECORD * OLD_FEI_RECORDS;
    const size_t count = (size_t)h->size[2];
    int32_t record = is_serial ? h->record[0] : is_old_fei ? OLD_FEI_RECORD : 0;
    if (is_fei && h->extended_bytes > 0)
        RD_CHECK(rd_bytes_read(bytes, sizeof *h, sizeof record, &record, err));
    if (record <= 0 || (double)record * (double)count > h->extended_bytes)
        return RD_OK;
    rd_status st = RD_OK;
    double *angles = NULL, travel = 0;
    RD_CHECK(RD_ALLOC(angles, count, err));
    for (size_t i = 0; i < count; i++) {
        char sample[sizeof(double)];
        const rd_dtype type = is_fei ? RD_FLOAT64 : is_serial ? RD_INT16 : RD_FLOAT32;
        RD_TRY(rd_bytes_read(bytes, sizeof *h + i * (size_t)record + (is_fei ? FEI_TILT_AT : 0),
                             rd_dtype_size(type), sample, err));
        rd_samples_convert(angles + i, RD_FLOAT64, sample, type, 1,
                           (rd_scaling){is_serial ? 0.01 : 1, 0});
        travel += fabs(angles[i] - angles[0]);
    }
    if (isnormal(travel))
        RD_TRY(rd_document_set_angles(metadata, angles, count, "deg", err));
done:
    free(angles);
    return st;
}

/* Bytes are signed by the standard, but older programs store them unsigned, and IMOD less 128. */
static rd_status open_samples(rd_bytes *bytes, const struct rd_mrc_header *h, rd_raw_layout *layout,
                              rd_dataset *dataset, rd_error *err) {
    const bool by_imod = h->mode == 0 && h->imod_stamp == IMOD_STAMP;
    const bool is_offset = by_imod && (h->imod_flags & IMOD_SIGNED_BYTES);
    const bool is_unsigned = by_imod ? !is_offset : h->mode == 0 && h->highest > INT8_MAX;
    layout->space.dtype = is_unsigned ? RD_UINT8 : layout->space.dtype;
    RD_CHECK(rd_frames_raw(bytes, layout, &dataset->data, err));
    if (is_offset)
        RD_CHECK(rd_frames_convert(&dataset->data, RD_UINT8, (rd_scaling){1, -INT8_MIN}, err));
    if (is_offset || is_unsigned)
        RD_CHECK(rd_document_add_finding(
            dataset->metadata, "byte_sign",
            is_offset ? "IMOD stored the bytes less 128, which was added again"
                      : "the header shows that the bytes are unsigned",
            err));
    int order[3] = {0, 1, 2};
    for (int i = 0; i < 3 && h->axes[i] >= 1 && h->axes[i] <= 3; i++)
        order[3 - h->axes[i]] = 2 - i;
    return layout->space.rank == 3 && (order[0] != 0 || order[1] != 1)
               ? rd_frames_permute(&dataset->data, order, err)
               : RD_OK;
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
    const rd_dtype dtype = rd_mrc_modes[i].dtype;
    layout.space = h.size[2] == 1 ? (rd_space){dtype, 2, {h.size[1], h.size[0]}}
                                  : rd_space3(dtype, h.size[2], h.size[1], h.size[0]);
    layout.offset = sizeof h + (uint64_t)h.extended_bytes;
    RD_CHECK(open_samples(&reading->bytes, &h, &layout, dataset, err));
    RD_CHECK(read_own_tilts(&reading->bytes, &h, dataset->metadata, err));
    RD_CHECK(rd_document_read(reading, sizeof h, h.extended_bytes, dataset->metadata, err));
    if (reading->in_series || !reading->source->path || !reading->source->root)
        return RD_OK;
    return read_tilt_file(reading, dataset->metadata, err);
}

const rd_format rd_format_mrc = {.name = "mrc", .probe = probe, .open = open_mrc};
