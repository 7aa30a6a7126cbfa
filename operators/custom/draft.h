/* A recipe that is being put together from JSON and files. Start it as {0}. It borrows from the
 * JSON, and owns the rest. */
#pragma once

#include "operators/runtime/program.h"
#include "operators/text/members.h"

/* The members that rd_draft_read_modes reads. */
#define RD_DRAFT_MODES "options link_options fast_math values constants "

typedef struct {
    rd_recipe recipe;                           /* kept up to date */
    rd_text sources, headers, constants, owned; /* arrays behind the recipe */
    rd_text preamble;
} rd_draft;

rd_status rd_draft_read_modes(rd_draft *draft, const cJSON *object, rd_error *err);
/* Reads "sources" and "headers": objects of texts by file name. */
rd_status rd_draft_read_texts(rd_draft *draft, const cJSON *object, rd_error *err);
/* Borrows both texts. */
rd_status rd_draft_add_source(rd_draft *draft, rd_source_file file, rd_error *err);
/* Reads a file of the folder, and as headers those there that it includes. */
rd_status rd_draft_load(rd_draft *draft, const char *folder, const char *name, rd_source_file *file,
                        rd_error *err);
void rd_draft_free(rd_draft *draft);

/* Adds the members of a rendered recipe that rd_draft_read_texts and rd_draft_read_modes read. */
void rd_recipe_add_to_json(const rd_recipe *recipe, cJSON *object);
