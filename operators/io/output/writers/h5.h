/* What writing a result and joining slabs share. */
#pragma once

#include "operators/io/formats/hdf5/h5_file.h"
#include "operators/io/output/writer.h"

#define RD_H5_DATA "/exchange/data"

/* Room for all of a file but its samples and its document. */
enum { RD_H5_OVERHEAD = 32 << 10 };

rd_status rd_h5_write_failed(rd_error *err);
/* `path` is NULL for a file in memory. */
hid_t rd_h5_create_file(const char *path);
/* Creates RD_H5_DATA with these creation properties. */
hid_t rd_h5_create_data(hid_t file, const rd_space *space, hid_t creation);
/* Adds the document, and what other readers of Data Exchange look for. */
rd_status rd_h5_write_document(hid_t file, hid_t data, const cJSON *document, rd_error *err);
/* Writes a file that was made in memory. */
rd_status rd_h5_save(hid_t file, rd_sink *sink, rd_error *err);
