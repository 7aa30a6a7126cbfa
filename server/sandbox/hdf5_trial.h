/* The HDF5 library crashes or spins on some damaged files. So each file is first opened by a copy
 * of this program, whose death costs only that file. */
#pragma once

/* Call it first in main. In such a copy, it does not return. */
void rd_hdf5_trial_set_up(int argc, char **argv);
