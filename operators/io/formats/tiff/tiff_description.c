#include "operators/io/formats/tiff/tiff_description.h"

#include "operators/io/formats/document.h"

#include <math.h>
#include <string.h>

/* Some programs call the frames of any stack channels, but no camera has more than this. */
enum { MOST_CHANNELS = 4 };

static double number_after(const char *text, const char *key, double fallback) {
    const char *at = strstr(text, key);
    return at ? strtod(at + strlen(key), NULL) : fallback;
}

static rd_status check_axes(double channels, double slices, double times, rd_error *err) {
    if ((channels > 1) + (slices > 1) + (times > 1) > 1 ||
        (channels > 1 && channels <= MOST_CHANNELS))
        return rd_fail(err, RD_EINVALID, NULL,
                       "the TIFF has %g channels, %g slices and %g time points, but views run "
                       "along one axis; save one channel and time point",
                       channels, slices, times);
    return RD_OK;
}

static rd_status read_shape(const char *text, rd_tiff_description *said, rd_error *err) {
    cJSON *description = cJSON_Parse(text);
    rd_space shape = {0};
    const bool has_shape = rd_shape_from_json(rd_json_get(description, "shape"), &shape);
    cJSON_Delete(description);
    said->samples = has_shape;
    for (int i = 0; has_shape && i < shape.rank; i++)
        said->samples *= (double)shape.dim[i];
    return said->samples < 0x1p53
               ? RD_OK
               : rd_fail(err, RD_ESYNTAX, NULL, "the TIFF's description is damaged");
}

rd_status rd_tiff_description_read(TIFF *tiff, rd_tiff_description *said, cJSON *metadata,
                                   rd_error *err) {
    const char *text = "";
    uint16_t orientation = ORIENTATION_TOPLEFT;
    TIFFGetField(tiff, TIFFTAG_IMAGEDESCRIPTION, &text);
    TIFFGetField(tiff, TIFFTAG_ORIENTATION, &orientation);
    *said = (rd_tiff_description){.scaling = RD_UNSCALED,
                                  .flips_rows = orientation == ORIENTATION_BOTRIGHT ||
                                                orientation == ORIENTATION_BOTLEFT,
                                  .flips_columns = orientation == ORIENTATION_BOTRIGHT ||
                                                   orientation == ORIENTATION_TOPRIGHT};
    if (orientation > ORIENTATION_BOTLEFT)
        return rd_fail(err, RD_EINVALID, NULL,
                       "the TIFF's Orientation (%d) swaps rows and columns; save it upright",
                       orientation);
    if (*text == '{' && strstr(text, "\"shape\""))
        return read_shape(text, said, err);
    const char *image = strstr(text, "<OME") ? strstr(text, "<Image ") : NULL;
    if (image && strstr(image + 1, "<Image "))
        return rd_fail(err, RD_EINVALID, NULL,
                       "the OME-TIFF holds several images; save the one that is the scan");
    if (image)
        return check_axes(
            number_after(text, "SizeC=\"", 1) / number_after(text, "SamplesPerPixel=\"", 1),
            number_after(text, "SizeZ=\"", 1), number_after(text, "SizeT=\"", 1), err);
    if (strncmp(text, "ImageJ=", 7) != 0)
        return RD_OK;
    said->images = fmin(fmax(number_after(text, "\nimages=", 0), 0), 0x1p53);
    const char *document = strstr(text, "\n" RD_TIFF_DOCUMENT_KEY);
    if (document) {
        document += 1 + strlen(RD_TIFF_DOCUMENT_KEY);
        return rd_document_parse(document, strcspn(document, "\n"), metadata, err);
    }
    if (number_after(text, "\ncf=", -1) == 0) /* a straight line */
        said->scaling =
            (rd_scaling){number_after(text, "\nc1=", 1), number_after(text, "\nc0=", 0)};
    return check_axes(number_after(text, "\nchannels=", 1), number_after(text, "\nslices=", 1),
                      number_after(text, "\nframes=", 1), err);
}
