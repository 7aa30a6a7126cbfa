/* A TIFF's pages as frames. Uncompressed ones are read straight from the file. */
#include "operators/io/formats/document.h"
#include "operators/io/formats/tiff/tiff_description.h"
#include "operators/io/formats/tiff/tiff_page.h"

#include <string.h>

struct frame {
    uint64_t directory;
    uint16_t plane;
};

struct stack {
    rd_frames frames;
    rd_bytes bytes;
    const rd_read_options *options;
    rd_tiff_page first;
    rd_text list;    /* struct frame */
    rd_text offsets; /* uint64_t, for those frames that need no decoding */
};

struct stack_read {
    struct stack *stack;
    const rd_box *box;
    char *host;
};

static bool same_shape(const rd_tiff_page *a, const rd_tiff_page *b) {
    return a->height == b->height && a->width == b->width && a->dtype == b->dtype;
}

static rd_status decode_frame(const struct stack *stack, const rd_box *box, void *host,
                              bool *coloured, rd_error *err) {
    rd_status st = RD_OK;
    const struct frame *frame = (const struct frame *)stack->list.data + box->first[0];
    rd_tiff file = {.bytes = &stack->bytes, .first_directory = frame->directory};
    rd_tiff_page page;
    RD_TRY(rd_tiff_open(&file, "rm", err));
    RD_TRY(rd_tiff_page_read(&file, stack->options, &page, err));
    if (!same_shape(&page, &stack->first))
        RD_TRY(rd_fail(err, RD_ESYNTAX, NULL, "the TIFF changed while it was being read"));
    RD_TRY(rd_tiff_page_decode(&file, &page, frame->plane, box, host, coloured, err));
done:
    rd_tiff_close(&file);
    return st;
}

static rd_status read_frame(void *context, size_t item, rd_error *err) {
    const struct stack_read *job = context;
    rd_box box = *job->box;
    bool coloured = false;
    box.first[0] += item;
    box.count[0] = 1;
    const size_t bytes = rd_box_count(&box) * rd_dtype_size(job->stack->first.dtype);
    return decode_frame(job->stack, &box, job->host + item * bytes, &coloured, err);
}

static rd_status read_stack(rd_frames *frames, const rd_box *box, void *host, rd_error *err) {
    struct stack_read job = {.stack = (struct stack *)frames, .box = box, .host = host};
    const size_t rows = RD_MAX(box->count[1], job.stack->first.segment_height);
    return rd_spread(box->count[0], box->count[0] * rows * box->count[2] * sizeof(double),
                     read_frame, &job, err);
}

static void close_stack(rd_frames *frames) {
    struct stack *stack = (struct stack *)frames;
    rd_bytes_close(&stack->bytes);
    rd_text_free(&stack->list);
    rd_text_free(&stack->offsets);
    free(stack);
}

static rd_status add_page(struct stack *stack, rd_tiff *file, rd_error *err) {
    rd_tiff_page page;
    uint32_t role = 0;
    TIFFGetField(file->tiff, TIFFTAG_SUBFILETYPE, &role);
    if (role & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK) &&
        (stack->list.size > 0 || !TIFFLastDirectory(file->tiff)))
        return RD_OK; /* a thumbnail */
    RD_CHECK(rd_tiff_page_read(file, stack->options, &page, err));
    if (stack->list.size == 0)
        stack->first = page;
    if (!same_shape(&page, &stack->first))
        return rd_fail(err, RD_EINVALID, NULL,
                       "page %zu is %u x %u %s, but the first is %u x %u %s; all must be alike",
                       stack->list.size / sizeof(struct frame) + 1, page.height, page.width,
                       rd_dtype_name(page.dtype), stack->first.height, stack->first.width,
                       rd_dtype_name(stack->first.dtype));
    for (size_t plane = 0; plane < (page.stacked ? page.channels : 1U); plane++) {
        const struct frame frame = {TIFFCurrentDirOffset(file->tiff), plane};
        const uint64_t offset = rd_tiff_page_offset(file->tiff, &page, plane);
        rd_text_append(&stack->list, &frame, sizeof frame);
        rd_text_append(&stack->offsets, &offset, offset ? sizeof offset : 0);
    }
    RD_CHECK(rd_text_check(&stack->offsets, err));
    return rd_text_check(&stack->list, err);
}

/* libtiff takes a pointer that is cut short for the end of the stack. */
static rd_status check_last_pointer(const rd_tiff *file, rd_error *err) {
    const bool is_big = TIFFIsBigTIFF(file->tiff);
    const size_t width = is_big ? 8 : 2;
    uint64_t entries = 0;
    RD_CHECK(rd_bytes_read(file->bytes, TIFFCurrentDirOffset(file->tiff), width, &entries, err));
    rd_samples_swap(&entries, width, TIFFIsBigEndian(file->tiff) != 0);
    return rd_bytes_check(file->bytes, TIFFCurrentDirOffset(file->tiff),
                          width + (is_big ? 20 * entries + 8 : 12 * entries + 4), err);
}

/* Cameras put a thumbnail first, and the image in a directory below it. */
static rd_status pass_thumbnail(rd_tiff *file, rd_error *err) {
    uint32_t role = 0;
    uint16_t count = 0;
    const uint64_t *below = NULL;
    TIFFGetField(file->tiff, TIFFTAG_SUBFILETYPE, &role);
    if (!(role & FILETYPE_REDUCEDIMAGE) ||
        !TIFFGetField(file->tiff, TIFFTAG_SUBIFD, &count, &below) || count == 0)
        return RD_OK;
    return TIFFSetSubDirectory(file->tiff, *below) ? RD_OK : rd_tiff_fail(file, err);
}

static rd_status list_pages(struct stack *stack, rd_tiff *file, rd_error *err) {
    for (;;) {
        RD_CHECK(add_page(stack, file, err));
        if (TIFFLastDirectory(file->tiff))
            return check_last_pointer(file, err);
        if (!TIFFReadDirectory(file->tiff))
            return rd_tiff_fail(file, err);
    }
}

static rd_space space_of(const rd_tiff_page *page, size_t count) {
    return count == 1 ? (rd_space){page->dtype, 2, {page->height, page->width}}
                      : rd_space3(page->dtype, count, page->height, page->width);
}

/* Judges by the first frame. */
static rd_status look_for_colour(struct stack *stack, const rd_reading *reading, rd_error *err) {
    const rd_space space = space_of(&stack->first, 1);
    const rd_box box = rd_box_whole(&space);
    char *samples = NULL;
    bool coloured = false;
    RD_CHECK(rd_memory_check((double)rd_space_bytes(&space), stack->options->max_memory, err));
    RD_CHECK(RD_ALLOC(samples, rd_space_bytes(&space), err));
    const rd_status st = decode_frame(stack, &box, samples, &coloured, err);
    free(samples);
    if (coloured)
        rd_warn_of_colour(reading);
    return st;
}

static rd_status open_pages(rd_reading *reading, rd_tiff_description *said, rd_dataset *dataset,
                            rd_error *err) {
    rd_status st = RD_OK;
    struct stack *stack = NULL;
    rd_tiff file = {.bytes = &reading->bytes};
    RD_CHECK(RD_ALLOC(stack, 1, err));
    stack->options = reading->options;
    RD_TRY(rd_tiff_open(&file, "rm", err));
    RD_TRY(pass_thumbnail(&file, err));
    RD_TRY(rd_tiff_description_read(file.tiff, said, dataset->metadata, err));
    RD_TRY(list_pages(stack, &file, err));
    const size_t count = stack->list.size / sizeof(struct frame);
    const uint64_t *offsets = (const uint64_t *)stack->offsets.data;
    rd_raw_layout layout = {space_of(&stack->first, count), TIFFIsBigEndian(file.tiff), 0, offsets};
    const size_t images =
        (size_t)(said->samples > 0 ? said->samples / stack->first.height / stack->first.width /
                                         (stack->first.stacked ? 1 : stack->first.channels)
                                   : said->images);
    if (images > count && (count > 1 || !stack->offsets.size))
        RD_TRY(rd_fail(
            err, RD_ESYNTAX, NULL,
            "the TIFF is cut short: it has %zu of the %zu images that its description gives", count,
            images));
    if (stack->offsets.size == count * sizeof *offsets) {
        /* ImageJ gives a stack of over 4 GB only its first directory. */
        if (images > count && count == 1)
            layout =
                (rd_raw_layout){space_of(&stack->first, images), layout.big_endian, *offsets, NULL};
        RD_TRY(rd_frames_raw(&reading->bytes, &layout, &dataset->data, err));
        goto done;
    }
    RD_TRY(rd_shape_check(&layout.space, reading->options, err));
    stack->frames = (rd_frames){.space = layout.space, .read = read_stack, .close = close_stack};
    stack->bytes = reading->bytes;
    reading->bytes.owned = false;
    if (rd_tiff_page_has_colours(&stack->first) && reading->report)
        RD_TRY(look_for_colour(stack, reading, err));
    dataset->data = &stack->frames;
    stack->frames.decoded_together = stack->first.segment_height * (size_t)4 > stack->first.height;
    stack = NULL;
done:
    rd_tiff_close(&file);
    if (stack)
        close_stack(&stack->frames);
    return st;
}

rd_status rd_tiff_read(rd_reading *reading, rd_dataset *dataset, rd_error *err) {
    rd_tiff_description said;
    RD_CHECK(open_pages(reading, &said, dataset, err));
    RD_CHECK(rd_frames_scale(&dataset->data, said.scaling, err));
    if (reading->options->as_stored || (!said.flips_rows && !said.flips_columns))
        return RD_OK;
    RD_CHECK(rd_frames_flip(&dataset->data, said.flips_rows, said.flips_columns, err));
    return rd_document_add_finding(dataset->metadata, "orientation",
                                   "the frames were mirrored, as the TIFF's Orientation says", err);
}
