/* What the two timing programs share. */
#pragma once

#include "operators/geometry/geometry.h"
#include "operators/runtime/queue.h"

typedef rd_status timer_work(rd_queue *queue, const rd_geometry *geometry,
                             const rd_settings *settings, rd_error *err);

/* Reads name=value words as a geometry, opens the device, and runs `work`. Gives the exit status.
 */
int timer_main(const char *name, int argc, char **argv, timer_work *work);
