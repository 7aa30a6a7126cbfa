/* Zeiss Xradia: .txrm (a scan), .xrm (one view) and .txm (a volume). Each is an OLE2 container with
 * a stream for every frame and every setting. Its angles turn against radond's. */
#include "operators/io/formats/document.h"
#include "operators/io/formats/ole.h"
#include "operators/io/scanners/scanner.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { FRAMES_IN_A_FOLDER = 100 };
enum stream_names { VIEWS, ONE_FLAT, SEVERAL_FLATS };

struct images {
    rd_frames frames;
    rd_ole *file; /* the views own it, and are closed after the flats */
    enum stream_names names;
};

static rd_label stream_of(enum stream_names names, size_t frame) {
    rd_label path = {"ReferenceData/Image"};
    if (names == VIEWS)
        snprintf(path.text, sizeof path.text, "ImageData%zu/Image%zu",
                 frame / FRAMES_IN_A_FOLDER + 1, frame + 1);
    else if (names == SEVERAL_FLATS)
        snprintf(path.text, sizeof path.text, "MultiReferenceData/Image%zu", frame + 1);
    return path;
}

static rd_status read_images(rd_frames *frames, const rd_box *box, void *host, rd_error *err) {
    const struct images *images = (struct images *)frames;
    const size_t size = rd_dtype_size(frames->space.dtype);
    rd_box rows = {{0, box->first[1], 0}, {1, box->count[1], frames->space.dim[2]}};
    char *samples = malloc(rd_box_count(&rows) * size);
    rd_status st = samples ? RD_OK : rd_fail_memory(err);
    for (size_t i = 0; i < box->count[0] && st == RD_OK; i++) {
        rows.first[0] = box->first[0] + i;
        st = rd_ole_read(images->file, stream_of(images->names, rows.first[0]).text,
                         rows.first[1] * rows.count[2] * size, rd_box_count(&rows) * size, samples,
                         err);
        if (st == RD_OK)
            rd_box_copy(host, box, samples, &rows, size);
    }
    free(samples);
    return st;
}

static void close_images(rd_frames *frames) {
    struct images *images = (struct images *)frames;
    if (images->names == VIEWS)
        rd_ole_close(images->file);
    free(images);
}

static uint32_t whole_number(rd_ole *file, const char *stream, uint32_t fallback) {
    uint32_t value = 0;
    rd_error absent;
    return rd_ole_read(file, stream, 0, sizeof value, &value, &absent) ? fallback : value;
}

/* NaN where the stream is missing or shorter. */
static double real_number(rd_ole *file, const char *stream, size_t index) {
    float value = 0;
    rd_error absent;
    return rd_ole_read(file, stream, index * sizeof value, sizeof value, &value, &absent) ? NAN
                                                                                          : value;
}

/* The first `count` numbers of a stream, negated. */
static rd_status read_negated(rd_ole *file, const char *stream, size_t count, double **values,
                              rd_error *err) {
    rd_status st = RD_OK;
    float *stored = NULL;
    RD_TRY(RD_ALLOC(stored, count, err));
    RD_TRY(RD_ALLOC(*values, count, err));
    RD_TRY(rd_ole_read(file, stream, 0, count * sizeof *stored, stored, err));
    for (size_t i = 0; i < count; i++)
        if (!isfinite((*values)[i] = 0.0 - stored[i]))
            RD_TRY(rd_fail(err, RD_ESYNTAX, NULL, "its %s are not all numbers", stream));
done:
    free(stored);
    return st;
}

static rd_status open_images(rd_ole *file, enum stream_names names, uint32_t type, size_t count,
                             const rd_read_options *options, rd_frames **out, rd_error *err) {
    const rd_dtype dtype = type == 3 ? RD_UINT8 : type == 5 ? RD_UINT16 : RD_FLOAT32;
    if (type != 3 && type != 5 && type != 10)
        return rd_fail(err, RD_EFORMAT, NULL,
                       "its DataType is %u; radond reads 3 and 5 (integers) and 10 (floats)", type);
    const rd_space space = rd_space3(dtype, count, whole_number(file, "ImageInfo/ImageHeight", 0),
                                     whole_number(file, "ImageInfo/ImageWidth", 0));
    RD_CHECK(rd_shape_check(&space, options, err));
    for (size_t i = 0; i < count; i++)
        if (rd_ole_size(file, stream_of(names, i).text) != rd_space_bytes(&space) / count)
            return rd_fail(err, RD_ESYNTAX, NULL,
                           "its %s is missing or has the wrong size for %s; copy the file again",
                           stream_of(names, i).text, rd_space_text(&space).text);
    struct images *images = NULL;
    RD_CHECK(RD_ALLOC(images, 1, err));
    *images =
        (struct images){{.space = space, .read = read_images, .close = close_images}, file, names};
    *out = &images->frames;
    return RD_OK;
}

static rd_status open_flats(rd_ole *file, const rd_read_options *options, rd_dataset *dataset,
                            rd_error *err) {
    size_t count = 0;
    if (whole_number(file, "ImageInfo/OriginalDataRefCorrected", 0))
        return RD_OK;
    while (rd_ole_size(file, stream_of(SEVERAL_FLATS, count).text) > 0)
        count++;
    const uint32_t type =
        whole_number(file, "ReferenceData/DataType", whole_number(file, "ImageInfo/DataType", 0));
    if (count > 0)
        return open_images(file, SEVERAL_FLATS,
                           whole_number(file, "MultiReferenceData/DataType", type), count, options,
                           &dataset->flats, err);
    return rd_ole_size(file, stream_of(ONE_FLAT, 0).text) > 0
               ? open_images(file, ONE_FLAT, type, 1, options, &dataset->flats, err)
               : RD_OK;
}

/* The file has the corrections; `shifts` is how far each picture has moved. */
static rd_status read_shifts(rd_ole *file, size_t views, cJSON *metadata, rd_error *err) {
    rd_status st = RD_OK;
    double *bins = NULL;
    double *rows = NULL;
    bool moved = false;
    if (!rd_ole_size(file, "Alignment/X-Shifts") || !rd_ole_size(file, "Alignment/Y-Shifts"))
        return RD_OK;
    RD_TRY(read_negated(file, "Alignment/X-Shifts", views, &bins, err));
    RD_TRY(read_negated(file, "Alignment/Y-Shifts", views, &rows, err));
    for (size_t i = 0; i < views; i++)
        moved |= bins[i] != 0 || rows[i] != 0;
    if (!moved)
        goto done;
    cJSON *list = cJSON_CreateArray();
    RD_TRY(rd_json_set(rd_json_section(metadata, "geometry"), "shifts", list, err));
    for (size_t i = 0; i < views; i++)
        if (!cJSON_AddItemToArray(list, cJSON_CreateDoubleArray((double[]){bins[i], rows[i]}, 2)))
            RD_TRY(rd_fail_memory(err));
done:
    free(bins);
    free(rows);
    return st;
}

/* The distances are signed and given for each view. They are dummies in parallel beam. */
static void read_distances(rd_ole *file, size_t views, rd_acquisition *a, rd_report *report) {
    const double source = fabs(real_number(file, "ImageInfo/StoRADistance", 0));
    if (whole_number(file, "ImageInfo/XrayGeometry", 1) != 1 || !(source > 0))
        return;
    a->source_origin = source;
    a->source_detector = source + fabs(real_number(file, "ImageInfo/DtoRADistance", 0));
    a->spacing *= a->source_detector / a->source_origin;
    if (fabs(fabs(real_number(file, "ImageInfo/StoRADistance", views - 1)) / source - 1) > 1e-3)
        rd_report_warn(report, "the scanner's StoRADistance changes during the scan, and radond "
                               "uses the first; give vectors");
}

static rd_status describe_scan(rd_ole *file, const rd_space *space, rd_report *report,
                               cJSON *metadata, rd_error *err) {
    rd_status st = RD_OK;
    rd_acquisition a = rd_acquisition_new();
    const size_t views = a.angle_count = space->dim[0];
    const double pixel = real_number(file, "ImageInfo/PixelSize", 0);
    const double shift = real_number(file, "ReconSettings/CenterShift", 0);
    a.rows = (double)space->dim[1];
    a.bins = (double)space->dim[2];
    a.spacing = pixel > 0 ? pixel / 1000 : NAN;
    a.center = shift != 0 ? (a.bins - 1) / 2 - shift : NAN;
    a.step = 0;
    a.doubts = RD_DOUBT_CENTER;
    read_distances(file, views, &a, report);
    if (whole_number(file, "ImageInfo/MosiacMode", 0)) /* so spelt in the files */
        rd_report_warn(report, "the file is a mosaic, whose tiles radond does not join");
    if (fabs(real_number(file, "ReconSettings/BeamHardening", 0)) > 0)
        rd_report_warn(report, "the scanner's BeamHardening is not applied; try "
                               "beam_hardening=auto");
    RD_TRY(read_negated(file, "ImageInfo/Angles", views, &a.angles, err));
    RD_TRY(rd_acquisition_describe(&a, space, NULL, report, metadata, err));
    RD_TRY(read_shifts(file, views, metadata, err));
done:
    rd_acquisition_free(&a);
    return st;
}

static rd_status describe_volume(rd_ole *file, cJSON *metadata, rd_error *err) {
    const double pixel = real_number(file, "ImageInfo/PixelSize", 0);
    cJSON *geometry = rd_json_section(metadata, "geometry");
    if (pixel > 0 && isfinite(pixel)) {
        RD_CHECK(rd_json_set(geometry, "pixel_size", cJSON_CreateNumber(pixel / 1000), err));
        RD_CHECK(rd_json_set(geometry, "length_unit", cJSON_CreateString("mm"), err));
    }
    return rd_json_set(metadata, "content", cJSON_CreateString("image"), err);
}

static rd_status open_container(rd_reading *reading, rd_dataset *dataset, rd_error *err) {
    rd_ole *file = NULL;
    RD_CHECK(rd_ole_open(reading->source, &file, err));
    const uint32_t planned = whole_number(file, "ImageInfo/NoOfImages", 0);
    const uint32_t taken = whole_number(file, "ImageInfo/ImagesTaken", 0);
    const uint32_t views = taken > 0 && taken < planned ? taken : planned;
    const rd_status st =
        views == 0 ? rd_fail(err, RD_EFORMAT, NULL,
                             "this is an OLE container, as older Office files are, but it has no "
                             "Zeiss images; save a table as CSV")
                   : open_images(file, VIEWS, whole_number(file, "ImageInfo/DataType", 0), views,
                                 reading->options, &dataset->data, err);
    if (st != RD_OK) {
        rd_ole_close(file);
        return st;
    }
    if (views < planned)
        rd_report_warn(reading->report, "the scan stopped after %u of %u views", views, planned);
    if (views > 1 && whole_number(file, "ImageInfo/AcquisitionMode", 0) != 0)
        return describe_volume(file, dataset->metadata, err);
    RD_CHECK(open_flats(file, reading->options, dataset, err));
    return describe_scan(file, &dataset->data->space, reading->report, dataset->metadata, err);
}

const rd_scanner rd_scanner_zeiss = {.name = "zeiss",
                                     .main_files = "*.txrm",
                                     .side_files = "*drift.txrm|*warmup*.txrm",
                                     .probe = rd_ole_probe,
                                     .open = open_container};
