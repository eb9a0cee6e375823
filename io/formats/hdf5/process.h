/* A setting of HDF5 that is the whole process's, and so only for a program to make. */
#pragma once

/* HDF5's exit handler crashes on a file that failed to close. Call this before any other. */
void rb_hdf5_skip_exit_handler(void);
