/* Writes a kinship result in GCTA's format. All its files take their names at the end. */
#pragma once

#include "base/common.h"
#include "base/status.h"

rb_status rb_gcta_export(const char *result_path, const char *prefix, bool force, bool sync);
