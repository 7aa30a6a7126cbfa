/* FITS. CFITSIO finds the image, whose samples are then read straight from the file. */
#include "operators/io/formats/format.h"

#include <string.h>

static bool probe(const char *head, size_t size) {
    (void)size;
    return strncmp(head, "SIMPLE  =", 9) == 0;
}

#ifdef HAVE_CFITSIO
#include <fitsio.h>

static double number(fitsfile *file, const char *key, double fallback) {
    int status = 0;
    double value = 0;
    return fits_read_key(file, TDOUBLE, key, &value, NULL, &status) ? fallback : value;
}

static rd_status find_image(fitsfile *file, int *status, rd_raw_layout *layout, rd_scaling *scaling,
                            rd_error *err) {
    int bits = 0, rank = 0, kind = IMAGE_HDU;
    LONGLONG sizes[RD_MAX_RANK], start = 0, unused = 0;
    while (!*status &&
           (kind != IMAGE_HDU ||
            fits_get_img_paramll(file, RD_MAX_RANK, &bits, &rank, sizes, status) || rank == 0))
        fits_movrel_hdu(file, 1, &kind, status);
    if (*status || fits_get_hduaddrll(file, &unused, &start, &unused, status)) {
        char cause[FLEN_STATUS];
        fits_get_errstatus(*status, cause);
        return rd_fail(err, RD_ESYNTAX, NULL, "the FITS file is damaged, or holds no image: %s",
                       cause);
    }
    if (fits_is_compressed_image(file, status) || rank > RD_MAX_RANK ||
        !rd_dtype_find(bits < 0    ? 'f'
                       : bits == 8 ? 'u'
                                   : 'i',
                       (size_t)abs(bits) / 8, &layout->space.dtype))
        return rd_fail(err, RD_EINVALID, NULL,
                       "the FITS image is compressed, or has too many axes; funpack unpacks one");
    layout->space.rank = rank;
    for (int i = 0; i < rank; i++)
        layout->space.dim[i] = (size_t)sizes[rank - 1 - i];
    layout->offset = (uint64_t)start;
    *scaling = (rd_scaling){number(file, "BSCALE", 1), number(file, "BZERO", 0)};
    return RD_OK;
}

static rd_status open_fits(rd_reading *reading, rd_dataset *dataset, rd_error *err) {
    void *memory = (void *)reading->source->bytes;
    size_t size = reading->source->size;
    fitsfile *file = NULL;
    int status = 0;
    rd_raw_layout layout = {.big_endian = true};
    rd_scaling scaling = RD_UNSCALED;
    if (reading->source->path)
        fits_open_diskfile(&file, reading->source->path, READONLY, &status);
    else
        fits_open_memfile(&file, "upload", READONLY, &memory, &size, 0, NULL, &status);
    const rd_status st = find_image(file, &status, &layout, &scaling, err);
    if (file)
        fits_close_file(file, &(int){0});
    RD_CHECK(st);
    RD_CHECK(rd_shape_check(&layout.space, reading->options, err));
    RD_CHECK(rd_frames_raw(&reading->bytes, &layout, &dataset->data, err));
    const bool are_counts =
        layout.space.dtype == RD_INT16 && scaling.scale == 1 && scaling.offset == -INT16_MIN;
    return are_counts ? rd_frames_convert(&dataset->data, RD_UINT16, scaling, err)
                      : rd_frames_scale(&dataset->data, scaling, err);
}
#else
static rd_status open_fits(rd_reading *reading, rd_dataset *dataset, rd_error *err) {
    (void)reading, (void)dataset;
    return rd_fail(err, RD_EFORMAT, NULL,
                   "this radond was built without CFITSIO, which reads FITS; install "
                   "libcfitsio-dev and build again");
}
#endif

const rd_format rd_format_fits = {.name = "fits", .probe = probe, .open = open_fits};
