/* MRC2014. The extended header holds the record, under the type that leaves its content open. */
#include "operators/io/formats/mrc.h"
#include "operators/io/output/writer.h"

static rd_dtype stored_type(rd_dtype dtype) {
    for (size_t i = 0; i < RD_COUNT(rd_mrc_modes); i++)
        if (rd_mrc_modes[i].dtype == dtype)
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

static struct rd_mrc_header header_of(const rd_writing *writing) {
    const rd_space frames = rd_space_as_frames(&writing->space);
    const rd_voxel v = rd_document_voxel(writing->document);
    const double angstroms = *v.unit ? rd_length_unit_metres(v.unit) * 1e10 : 1;
    /* Statistics in this order mean "not determined". */
    struct rd_mrc_header h = {.lowest = 0,
                              .highest = -1,
                              .mean = -2,
                              .deviation = -1,
                              .space_group = 1,
                              .extended_bytes = (int32_t)(writing->data_offset - sizeof h),
                              .extended_type = {'M', 'R', 'C', 'O'},
                              .version = 20141,
                              .mark = {'M', 'A', 'P', ' '},
                              .machine = {0x44, 0x44},
                              .label_count = 1,
                              .labels = "radond"};
    for (int i = 0; i < 3; i++) {
        h.size[i] = h.grid[i] = (int32_t)frames.dim[2 - i];
        h.cell[i] = (float)((v.size[0] > 0 ? v.size[2 - i] * angstroms : 1) * h.size[i]);
        h.origin[i] = (float)((i == 1 ? -angstroms : angstroms) * v.origin[2 - i]);
        h.cell_angles[i] = 90;
        h.axes[i] = i + 1;
    }
    for (size_t i = 0; i < RD_COUNT(rd_mrc_modes); i++)
        h.mode = rd_mrc_modes[i].dtype == frames.dtype ? rd_mrc_modes[i].mode : h.mode;
    return h;
}

static rd_status finish(rd_writing *writing, rd_error *err) {
    rd_status st = RD_OK;
    rd_text text = {0};
    rd_json_print(&text, writing->document);
    RD_TRY(rd_text_check(&text, err));
    const size_t needed = sizeof(struct rd_mrc_header) + text.size + 1;
    if (needed > writing->data_offset)
        RD_TRY(move_samples(writing, rd_round_up(needed, 1024), err));
    const struct rd_mrc_header h = header_of(writing);
    RD_TRY(rd_sink_write(writing->sink, 0, &h, sizeof h, err));
    RD_TRY(rd_sink_write(writing->sink, sizeof h, text.data, text.size + 1, err));
done:
    rd_text_free(&text);
    return st;
}

const rd_writer rd_writer_mrc = {.info = {"mrc", "application/x-mrc", "mrc"},
                                 .aliases = "mrcs rec st",
                                 .signed_bytes = true,
                                 .stored_type = stored_type,
                                 .begin = begin,
                                 .finish = finish};
