/* The metadata document that results carry; see docs/formats.md. */
#pragma once

#include "operators/base/units.h"
#include "operators/io/formats/format.h"
#include "operators/text/json.h"

enum { RD_DOCUMENT_VERSION = 1 };
/* How a printed document starts. */
#define RD_DOCUMENT_MARK "{\"radond\":"

/* A new document: the version, the shape, and the members of `metadata`, which may be NULL. */
rd_status rd_document_make(const cJSON *metadata, const rd_space *space, cJSON **out,
                           rd_error *err);
/* Adds a document's members to a dataset's metadata; refuses one from a later version. */
rd_status rd_document_adopt(const cJSON *document, cJSON *metadata, rd_error *err);
/* The same from text, which is ignored unless it starts with the mark. */
rd_status rd_document_parse(const char *text, size_t size, cJSON *metadata, rd_error *err);
/* The same from a range of the file. */
rd_status rd_document_read(const rd_reading *reading, uint64_t offset, uint64_t size,
                           cJSON *metadata, rd_error *err);

/* What takes the integers of `dtype` to the values that they stand for. */
rd_scaling rd_window_scaling(const double window[2], rd_dtype dtype);
/* False when the document has no window. */
bool rd_document_window(const cJSON *document, double window[2]);
/* An image's sizes along z, y and x, which are 0 when they are not known or it is a sinogram. */
typedef struct {
    double size[3], origin[3]; /* the latter is the first voxel's centre */
    const char *unit;          /* as `length_unit` names it; "" for none */
} rd_voxel;
rd_voxel rd_document_voxel(const cJSON *document);
/* Reads a list of positive whole numbers into the rank and dimensions. */
bool rd_shape_from_json(const cJSON *shape, rd_space *space);
/* Adds to "reader_findings": something that the reader put right by itself. */
rd_status rd_document_add_finding(cJSON *metadata, const char *name, const char *message,
                                  rd_error *err);
/* Sets geometry.angles, with angle_unit "deg" when `unit` (which may be NULL) names one. */
rd_status rd_document_set_angles(cJSON *metadata, const double *angles, size_t count,
                                 const char *unit, rd_error *err);
