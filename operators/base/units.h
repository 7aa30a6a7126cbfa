#pragma once

/* As `length_unit` names them; NULL-terminated. */
extern const char *const rd_length_units[];
/* The length of one of them in metres; 0 for any other text, and for NULL. */
double rd_length_unit_metres(const char *unit);
