// SPDX-License-Identifier: BSD-3-Clause
#include "record/sysfs/saved.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "record/board/files.h"

#define MOST_INDICES 64

/*
 * The names are those of ETMv4 and of ETMv3, each followed by a NUL; a unit has only some. The
 * first of a bank selects which comparator, counter or the like the others show.
 */
static const char *const banks[] = {
	("addr_idx\0addr_range\0addr_single\0addr_start\0addr_stop\0addr_instdatatype\0"
	 "addr_ctxtype\0addr_context\0addr_exlevel_s_ns\0addr_acctype\0"),
	"cntr_idx\0cntrldvr\0cntr_val\0cntr_ctrl\0cntr_rld_val\0cntr_event\0cntr_rld_event\0",
	"sshot_idx\0sshot_ctrl\0sshot_pe_ctrl\0",
	"seq_idx\0seq_event\0",
	"res_idx\0res_ctrl\0",
	"ctxid_idx\0ctxid_pid\0",
	"vmid_idx\0vmid_val\0",
};

/* Writing `mode` changes some of these, so they come after it. */
static const char singles[] =
	"event\0event_instren\0event_ts\0syncfreq\0bb_ctrl\0event_vinst\0s_exlevel_vinst\0"
	"ns_exlevel_vinst\0vinst_pe_cmp_start_stop\0seq_state\0seq_reset_event\0ctxid_masks\0"
	"vmid_masks\0trigger_event\0enable_event\0fifofull_level\0seq_12_event\0seq_21_event\0"
	"seq_23_event\0seq_31_event\0seq_32_event\0seq_13_event\0ctxid_mask\0sync_freq\0"
	"timestamp_event\0";

static const char *after(const char *name)
{
	return name + strlen(name) + 1;
}

static const char *remedy(const char *name, int number)
{
	bool enabling = strcmp(name, "enable_source") == 0;

	if (number == EACCES || number == EPERM)
		return "--sysfs needs root";
	if (number == EROFS)
		return "mount /sys for writing, or leave the container";
	if (number == EBUSY)
		return "another recorder, a debug probe or a reader of the sink holds the "
		       "hardware; "
		       "end that first";
	if (enabling && number == ENOMEM)
		return "an ETR needs contiguous memory; give a smaller --buffer-size, or boot with "
		       "a larger cma=";
	if (enabling && number == EINVAL)
		return "the unit has no path to the sink, or no trace ID is free; choose other "
		       "CPUs "
		       "with -C, or another --sink";
	if (enabling && number == ENXIO)
		return "its CPU has gone offline; bring it online, or leave it out with -C";
	return "the driver refused; see 'csrecord --check' and 'dmesg | grep -i coresight'";
}

struct tcs_error *tcsi_sysfs_set(const struct board_device *device, const char *name,
				 const char *value)
{
	int number;

	if (tcsi_board_store(value, BOARD_ATTRIBUTE, device->name, name))
		return NULL;
	number = errno;
	return tcsi_error(TCS_ERROR_IO, "cannot write %s to " BOARD_ATTRIBUTE " (%s): %s", value,
			  device->name, name, strerror(number), remedy(name, number));
}

static bool read_setting(const struct board_device *device, const char *name,
			 struct saved_setting *setting)
{
	*setting = (struct saved_setting){ .device = device, .name = name };
	return tcsi_board_text(setting->value, sizeof(setting->value), BOARD_ATTRIBUTE,
			       device->name, name);
}

/* ETMv3's cntr_val is a report on all the counters, which cannot be written back. */
static bool needs_no_write(const char *value)
{
	return !value[strspn(value, "0x ")] || strcmp(value, "none") == 0 ||
	       strcmp(value, "instr") == 0 || strchr(value, ':');
}

enum comparator_use tcsi_sysfs_comparator_use(const struct board_device *unit)
{
	static const char words[][8] = { [COMPARATOR_UNUSED] = "unused",
					 [COMPARATOR_INCLUDES] = "include",
					 [COMPARATOR_EXCLUDES] = "exclude",
					 [COMPARATOR_STOPS] = "stop" };
	enum comparator_use use = 0;
	char view[128];

	tcsi_board_text(view, sizeof(view), BOARD_ATTRIBUTE, unit->name, "addr_cmp_view");
	while (use < COMPARATOR_OTHER && !strstr(view, words[use]))
		use++;
	return use;
}

/* Whether a range includes or excludes is shown elsewhere, and written as a third number. */
static bool complete_range(struct saved_setting *range)
{
	enum comparator_use use = tcsi_sysfs_comparator_use(range->device);
	size_t length = strlen(range->value);

	range->always = use == COMPARATOR_INCLUDES || use == COMPARATOR_EXCLUDES;
	if (range->always)
		snprintf(range->value + length, sizeof(range->value) - length, " %d",
			 use == COMPARATOR_EXCLUDES);
	return range->always;
}

struct tcs_error *tcsi_sysfs_change(struct saved_settings *saved, const struct board_device *device,
				    const char *name, const char *value)
{
	struct saved_setting setting;

	if (read_setting(device, name, &setting)) {
		if (strcmp(name, "addr_range") == 0)
			complete_range(&setting);
		if (!ARRAY_PUSH(&saved->list, setting))
			return tcsi_error_memory();
	}
	return tcsi_sysfs_set(device, name, value);
}

static bool save_bank_entry(struct saved_settings *saved, const struct saved_setting *index)
{
	struct saved_setting setting;
	bool selected = false;

	for (const char *name = after(index->name); *name; name = after(name)) {
		if (!read_setting(index->device, name, &setting) ||
		    (!(strcmp(name, "addr_range") == 0 && complete_range(&setting)) &&
		     needs_no_write(setting.value)))
			continue;
		if ((!selected && !ARRAY_PUSH(&saved->list, *index)) ||
		    !ARRAY_PUSH(&saved->list, setting))
			return false;
		selected = true;
	}
	return true;
}

static bool save_bank(struct saved_settings *saved, const struct board_device *unit,
		      const char *bank)
{
	struct saved_setting original, index;
	bool enough_memory = true;

	/*
	 * res_idx starts at 0, which cannot be written back. While it has that value, nobody has
	 * set a resource through sysfs.
	 */
	if (!read_setting(unit, bank, &original) ||
	    (strcmp(bank, "res_idx") == 0 && needs_no_write(original.value)))
		return true;
	index = original;
	for (unsigned i = 0; enough_memory && i < MOST_INDICES; i++) {
		snprintf(index.value, sizeof(index.value), "0x%x", i);
		if (tcsi_board_store(index.value, BOARD_ATTRIBUTE, unit->name, bank))
			enough_memory = save_bank_entry(saved, &index);
		else if (i >= 2) /* resources 0 and 1 are fixed */
			break;
	}
	tcsi_board_store(original.value, BOARD_ATTRIBUTE, unit->name, bank);
	return enough_memory && ARRAY_PUSH(&saved->list, original);
}

static bool save_unit(struct saved_settings *saved, const struct board_device *unit, bool reset)
{
	struct saved_setting setting = { unit, "reset", "1", true };

	if (reset && !ARRAY_PUSH(&saved->list, setting))
		return false;
	/* A reset clears what `mode` shows, but not the register bits that it has set. */
	if (read_setting(unit, "mode", &setting)) {
		setting.always = true;
		if (!ARRAY_PUSH(&saved->list, setting))
			return false;
	}
	for (size_t i = 0; reset && i < COUNT_OF(banks); i++)
		if (!save_bank(saved, unit, banks[i]))
			return false;
	for (const char *name = singles; *name; name = after(name))
		if (read_setting(unit, name, &setting) && !ARRAY_PUSH(&saved->list, setting))
			return false;
	return true;
}

struct tcs_error *tcsi_sysfs_save_unit(struct saved_settings *saved,
				       const struct board_device *unit, bool reset)
{
	size_t before = saved->list.count;
	struct tcs_error *error = NULL;

	if (!save_unit(saved, unit, reset))
		error = tcsi_error_memory();
	else if (reset)
		error = tcsi_sysfs_set(unit, "reset", "1");
	if (error)
		saved->list.count = before;
	return error;
}

struct tcs_error *tcsi_sysfs_undo_with(struct saved_settings *saved,
				       const struct board_device *device, const char *name,
				       const char *value)
{
	struct saved_setting setting = { device, name, .always = true };

	snprintf(setting.value, sizeof(setting.value), "%s", value);
	return ARRAY_PUSH(&saved->list, setting) ? NULL : tcsi_error_memory();
}

struct tcs_error *tcsi_sysfs_restore(struct saved_settings *saved)
{
	struct tcs_error *first = NULL;

	for (size_t i = 0; i < saved->list.count; i++) {
		const struct saved_setting *setting = &saved->list.items[i];
		struct saved_setting now;

		/* Drivers refuse even the present value of a feature that the unit lacks. */
		if (!setting->always && read_setting(setting->device, setting->name, &now) &&
		    strcmp(now.value, setting->value) == 0)
			continue;
		first = tcsi_first_error(
			first, tcsi_sysfs_set(setting->device, setting->name, setting->value));
	}
	free(saved->list.items);
	*saved = (struct saved_settings){ 0 };
	return first;
}
