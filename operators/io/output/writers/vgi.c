/* Bare samples in NAME.vol, and their description for VGStudio in NAME.vgi, whose last line holds
 * the record. */
#include "operators/io/output/target.h"
#include "operators/io/output/writer.h"

#include <math.h>
#include <string.h>

static rd_dtype stored_type(rd_dtype dtype) {
    return dtype == RD_UINT8 || dtype == RD_UINT16 ? dtype : RD_FLOAT32;
}

static rd_status begin(rd_writing *writing, rd_error *err) {
    (void)writing, (void)err;
    return RD_OK;
}

static rd_status widen(void *context, const rd_box *box, const void *samples, rd_error *err) {
    (void)err;
    rd_samples_range(samples, RD_FLOAT32, rd_box_count(box), context);
    return RD_OK;
}

static rd_status find_range(rd_writing *writing, double range[2], rd_error *err) {
    rd_bytes bytes = rd_sink_bytes(writing->sink);
    rd_frames *samples = NULL;
    if (writing->space.dtype != RD_FLOAT32) {
        rd_dtype_range(writing->space.dtype, range);
        return RD_OK;
    }
    RD_CHECK(rd_frames_raw(&bytes, &(rd_raw_layout){.space = writing->space}, &samples, err));
    const rd_status st = rd_frames_scan(samples, widen, range, err);
    rd_frames_close(samples);
    return st;
}

static rd_status finish(rd_writing *writing, rd_error *err) {
    const rd_space s = rd_space_as_frames(&writing->space);
    const rd_voxel v = rd_document_voxel(writing->document);
    const double mm = v.size[0] == 0 ? NAN : *v.unit ? rd_length_unit_metres(v.unit) * 1e3 : 1;
    const char *type = s.dtype == RD_FLOAT32 ? "float" : "unsigned integer",
               *name = rd_base_name(writing->options->path);
    const char *dot = strrchr(name, '.');
    const size_t bits = 8 * rd_dtype_size(s.dtype);
    double range[2] = {INFINITY, -INFINITY};
    RD_CHECK(find_range(writing, range, err));
    rd_text text = {0};
    rd_text_printf(&text,
                   "{volume1}\n[representation]\nsize = %zu %zu %zu\ndatatype = %s\ndatarange = "
                   "%.9g %.9g\nbitsperelement = %zu\n",
                   s.dim[2], s.dim[1], s.dim[0], type, range[0], range[1], bits);
    rd_text_printf(&text,
                   "[file1]\nSkipHeader = 0\nFileFormat = raw\nSize = %zu %zu %zu\nName = "
                   "%.*s.vol\nDatatype = %s\ndatarange = %.9g %.9g\nBitsPerElement = %zu\n",
                   s.dim[2], s.dim[1], s.dim[0], (int)(dot ? (size_t)(dot - name) : strlen(name)),
                   name, type, range[0], range[1], bits);
    if (!isnan(mm))
        rd_text_printf(&text,
                       "{volumeprimitive1}\n[geometry]\nresolution = %.12g %.12g %.12g\nposition = "
                       "%.12g %.12g %.12g\n%s[volume]\nvolume = volume1\n",
                       mm * v.size[2], mm * v.size[1], mm * v.size[0], mm * v.origin[2],
                       0 - mm * v.origin[1], mm * v.origin[0], *v.unit ? "unit = mm\n" : "");
    rd_text_puts(&text, "[description]\ntext = ");
    rd_json_print(&text, writing->document);
    rd_text_puts(&text, "\n");
    rd_status st = rd_text_check(&text, err);
    if (st == RD_OK)
        st = rd_target_write(writing->options->path, &text, writing->options->durable, err);
    rd_text_free(&text);
    return st;
}

const rd_writer rd_writer_vgi = {.info = {"vgi", "text/x-vgi", "vgi"},
                                 .needs_path = true,
                                 .samples_file = "vol",
                                 .stored_type = stored_type,
                                 .begin = begin,
                                 .finish = finish};
