// SPDX-License-Identifier: BSD-3-Clause
/* UNFINISHED */
#include "record/system_devices.c"
