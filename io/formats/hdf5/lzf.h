/* LZF, which h5py builds in and HDF5 lacks. */
#pragma once

#include "base/common.h"

/* Three bytes stand for at most 264. */
enum { RB_LZF_FILTER = 32000, RB_LZF_MOST_GROWTH = 88 };

/* The bytes that were written, or -1 if the data is damaged or does not fit. */
int64_t rb_lzf_decode(void *to, int64_t room, const void *from, int64_t bytes);
