/* Writes a kinship result in GCTA's format. All its files take their names at the end. */
#ifndef RB_IO_GCTA_H
#define RB_IO_GCTA_H

#include "base/common.h"
#include "base/status.h"

rb_status rb_gcta_export(const char *result_path, const char *prefix, bool force, bool sync);

#endif
