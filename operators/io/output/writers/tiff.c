/* TIFF as ImageJ wants it, with all samples in one run; libtiff then adds the directories. */
#include "operators/io/formats/tiff/tiff_file.h"
#include "operators/io/output/writer.h"

enum { DATA_OFFSET = 16, DIRECTORY_BYTES = 256, ROOM_FOR_REPORT = 8 << 20 };

/* A classic TIFF cannot point past 4 GiB. ImageJ then wants one directory, before all samples. */
static rd_status begin(rd_writing *writing, rd_error *err) {
    const rd_space frames = rd_space_as_frames(&writing->space);
    rd_text record = {0};
    if (writing->options->record)
        rd_json_print(&record, writing->options->record);
    const size_t room = rd_round_up(2 * record.size + ROOM_FOR_REPORT, 4096);
    rd_text_free(&record);
    if (rd_space_bytes(&frames) / frames.dim[0] + room > UINT32_MAX)
        return rd_fail(err, RD_EINVALID, "format", "a TIFF's slice is below 4 GiB; use npy or h5");
    writing->data_offset =
        rd_space_bytes(&frames) + frames.dim[0] * DIRECTORY_BYTES + room > UINT32_MAX ? room
                                                                                      : DATA_OFFSET;
    return RD_OK;
}

static void describe(rd_text *text, const rd_writing *writing, size_t pages) {
    const rd_voxel v = rd_document_voxel(writing->document);
    const size_t slices =
        writing->space.rank > 3 ? writing->space.dim[writing->space.rank - 3] : pages;
    double window[2];
    rd_text_printf(text, "ImageJ=1.11a\nimages=%zu\nslices=%zu\n", pages, slices);
    if (slices < pages)
        rd_text_printf(text, "frames=%zu\nhyperstack=true\n", pages / slices);
    if (v.size[0] > 0)
        rd_text_printf(text,
                       "unit=%s\nspacing=%.15g\nxorigin=%.15g\nyorigin=%.15g\nzorigin=%.15g\n",
                       *v.unit ? v.unit : "unit", v.size[0], 0 - v.origin[2] / v.size[2],
                       v.origin[1] / v.size[1], 0 - v.origin[0] / v.size[0]);
    if (rd_document_window(writing->document, window)) { /* ImageJ's linear calibration */
        const rd_scaling scaling = rd_window_scaling(window, writing->space.dtype);
        rd_text_printf(text, "cf=0\nc0=%.17g\nc1=%.17g\nvunit=value\n", scaling.offset,
                       scaling.scale);
    }
    rd_text_puts(text, RD_TIFF_DOCUMENT_KEY);
    rd_json_print(text, writing->document);
    rd_text_puts(text, "\n");
}

static void set_tags(TIFF *tiff, const rd_space *frames, double pixel_size) {
    const char kind = rd_dtype_kind(frames->dtype);
    TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, (uint32_t)frames->dim[2]);
    TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, (uint32_t)frames->dim[1]);
    TIFFSetField(tiff, TIFFTAG_ROWSPERSTRIP, (uint32_t)frames->dim[1]);
    TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, 8 * (int)rd_dtype_size(frames->dtype));
    TIFFSetField(tiff, TIFFTAG_SAMPLESPERPIXEL, 1);
    TIFFSetField(tiff, TIFFTAG_SAMPLEFORMAT,
                 kind == 'f'   ? SAMPLEFORMAT_IEEEFP
                 : kind == 'i' ? SAMPLEFORMAT_INT
                               : SAMPLEFORMAT_UINT);
    TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
    TIFFSetField(tiff, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
    TIFFSetField(tiff, TIFFTAG_RESOLUTIONUNIT, RESUNIT_NONE);
    TIFFSetField(tiff, TIFFTAG_XRESOLUTION, pixel_size > 0 ? 1 / pixel_size : 1.0);
    TIFFSetField(tiff, TIFFTAG_YRESOLUTION, pixel_size > 0 ? 1 / pixel_size : 1.0);
}

static rd_status finish(rd_writing *writing, rd_error *err) {
    rd_status st = RD_OK;
    const rd_space frames = rd_space_as_frames(&writing->space);
    const size_t pages = frames.dim[0];
    const size_t page_bytes = rd_space_bytes(&frames) / pages;
    rd_text description = {0};
    const bool has_one_directory = writing->data_offset != DATA_OFFSET;
    rd_sink header = {0};
    rd_tiff file = {.sink = has_one_directory ? &header : writing->sink};
    describe(&description, writing, pages);
    RD_TRY(rd_text_check(&description, err));
    RD_TRY(rd_tiff_open(&file, "w", err));
    TIFFSetField(file.tiff, TIFFTAG_IMAGEDESCRIPTION, description.data);
    TIFFSetField(file.tiff, TIFFTAG_SOFTWARE, "radond");
    for (size_t page = 0; page < (has_one_directory ? 1 : pages); page++) {
        set_tags(file.tiff, &frames, rd_document_voxel(writing->document).size[2]);
        file.strip_in_place = writing->data_offset + page * page_bytes;
        const bool noted = TIFFWriteRawStrip(file.tiff, 0, &file, (tmsize_t)page_bytes) >= 0;
        file.strip_in_place = 0;
        if (!noted || !TIFFWriteDirectory(file.tiff))
            RD_TRY(rd_tiff_fail(&file, err));
    }
    RD_TRY(header.size > writing->data_offset
               ? rd_fail(err, RD_EINVALID, "format",
                         "the record is too long for a TIFF; use npy or h5")
               : rd_sink_write(writing->sink, 0, header.memory.data, header.size, err));
done:
    rd_tiff_close(&file);
    rd_sink_close(&header);
    rd_text_free(&description);
    return st;
}

const rd_writer rd_writer_tiff = {
    .info = {"tiff", "image/tiff", "tif"}, .aliases = "btf tf8", .begin = begin, .finish = finish};
