// SPDX-License-Identifier: BSD-3-Clause
/* Code that the caller supplies on demand, or that takes the place of other code during the trace.
 */
#include <inttypes.h>

#include "input/capture.h"

/* Each makes a new address space, with all the changes before it. */
#define MOST_CHANGES 4096

struct tcs_error *tcs_capture_supply_code(struct tcs_capture *capture, tcs_code_function supply,
					  void *data)
{
	if (!capture->supplier)
		capture->supplier = tcsi_code_supplier_new();
	if (!capture->supplier)
		return tcsi_error_memory();
	capture->supplier->supply = supply;
	capture->supplier->data = data;
	return NULL;
}

static struct tcs_error *check_point(const struct tcs_capture *capture, const char *name,
				     enum tcs_point kind, uint64_t point)
{
	size_t count = capture->changes.count;

	if ((unsigned)kind > TCS_POINT_TICKS || (count && kind != capture->change_kind))
		return tcsi_error(TCS_ERROR_ARGUMENT,
				  "%s: give all changes of code by offset, or all by ticks", name);
	if (count && point < capture->changes.items[count - 1].point)
		return tcsi_error(TCS_ERROR_ARGUMENT,
				  "%s: its point %" PRIu64
				  " lies before that of the last change; give "
				  "the changes in order",
				  name, point);
	if (count == MOST_CHANGES)
		return tcsi_error(
			TCS_ERROR_UNSUPPORTED,
			"%s: code can change %d times at most; add code at new addresses with "
			"tcs_capture_add_code(), or decode the trace in parts",
			name, MOST_CHANGES);
	return NULL;
}

static struct tcs_error *add_change(struct tcs_capture *capture, enum tcs_point kind,
				    struct code_change change)
{
	capture->change_kind = kind;
	return ARRAY_PUSH(&capture->changes, change) ? NULL : tcsi_error_memory();
}

struct tcs_error *tcs_capture_change_code(struct tcs_capture *capture, enum tcs_point kind,
					  uint64_t point, const struct tcs_code *code)
{
	const char *name = code->name ? code->name : "[changed]";
	struct tcs_error *error = check_point(capture, name, kind, point);
	struct tcs_image *image = NULL;

	if (!error)
		error = tcsi_image_from_memory(name, code->bytes, code->size, code->address,
					       &image);
	if (!error)
		error = tcsi_capture_own_image(capture, image);
	return error ? error : add_change(capture, kind, (struct code_change){ point, image, 0 });
}

struct tcs_error *tcs_capture_change_elf(struct tcs_capture *capture, enum tcs_point kind,
					 uint64_t point, const char *path, uint64_t slide)
{
	struct tcs_error *error = check_point(capture, path, kind, point);
	struct tcs_image *image = NULL;

	if (!error)
		error = tcsi_finder_add_file(capture->finder, path, &image);
	if (!error && (!image || slide % 4))
		error = tcsi_error(
			TCS_ERROR_ARGUMENT,
			image ? "%s: that slide would misalign its code; give a multiple of 4"
			      : "%s has no code at addresses of its own; give a linked program",
			path);
	if (error)
		return error;
	tcsi_finder_name(capture->finder, image);
	return add_change(capture, kind, (struct code_change){ point, image, slide });
}
