// SPDX-License-Identifier: BSD-3-Clause
#include "input/snapshot_device.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#define MOST_DUMPS 16384

/* Gives the last part of a path the letter case of the one file there that it fits. */
static void match_part(char *path, char *part)
{
	char *parent = part == path ? strdup(".") : strndup(path, (size_t)(part - path));
	DIR *folder = parent ? opendir(parent) : NULL;
	char found[sizeof(((struct dirent *)0)->d_name)];
	const struct dirent *entry;
	unsigned matches = 0;

	while (folder && (entry = readdir(folder)))
		if (strcasecmp(entry->d_name, part) == 0 && !matches++)
			snprintf(found, sizeof(found), "%s", entry->d_name);
	if (matches == 1)
		memcpy(part, found, strlen(part) + 1);
	if (folder)
		closedir(folder);
	free(parent);
}

/* On Windows, where many snapshots are made, names match in any letter case. */
static void match_case(char *path, char *part)
{
	for (bool more = true; more; part += strcspn(part, "/") + 1) {
		char *end = part + strcspn(part, "/");

		more = *end != '\0';
		*end = '\0';
		if (access(path, F_OK) != 0 && errno == ENOENT)
			match_part(path, part);
		*end = more ? '/' : '\0';
	}
}

char *tcsi_snapshot_path(const char *directory, const char *name, size_t length)
{
	size_t prefix = name[0] == '/' ? 0 : strlen(directory);
	const char *slash = prefix && directory[prefix - 1] != '/' ? "/" : "";
	char *path;

	if (asprintf(&path, "%.*s%s%.*s", (int)prefix, directory, slash, (int)length, name) < 0)
		return NULL;
	for (char *c = path + prefix; *c; c++)
		if (*c == '\\')
			*c = '/';
	if (access(path, F_OK) != 0 && errno == ENOENT)
		match_case(path, path + prefix + strlen(slash));
	return path;
}

static struct tcs_error *read_spaces(const struct ini_file *file, const char *section,
				     unsigned *spaces)
{
	static const struct {
		const char *name;
		unsigned spaces;
	} names[] = {
		{ "ANY", SPACE_ANY },
		{ "", SPACE_ANY },
		{ "S", SPACE_SECURE },
		{ "N", SPACE_NON_SECURE },
		{ "R", SPACE_REALM },
		{ "ROOT", SPACE_ROOT },
		{ "EL3", SPACE_EL3 },
		{ "EL1S", SPACE_EL1_SECURE },
		{ "SP", SPACE_EL1_SECURE },
		{ "EL1N", SPACE_EL1_NON_SECURE },
		{ "NP", SPACE_EL1_NON_SECURE },
		{ "P", SPACE_EL1_NON_SECURE },
		{ "EL1R", SPACE_EL1_REALM },
		{ "EL2S", SPACE_EL2_SECURE },
		{ "EL2R", SPACE_EL2_REALM },
		{ "EL2N", SPACE_EL2_NON_SECURE },
		{ "EL2", SPACE_EL2_NON_SECURE },
		{ "H", SPACE_EL2_NON_SECURE },
	};
	const struct ini_entry *entry = tcsi_ini_find(file, section, "space");

	*spaces = SPACE_ANY;
	if (!entry)
		return NULL;
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		if (strcasecmp(entry->value, names[i].name) == 0) {
			*spaces = names[i].spaces;
			return NULL;
		}
	}
	return tcsi_error(TCS_ERROR_FORMAT,
			  "%s:%u: '%s' is not a memory space; use one such as EL1N, EL2, EL3, S or "
			  "N, or leave the line out",
			  file->path, entry->line, entry->value);
}

static struct tcs_error *read_extent(const struct ini_file *file, const char *section,
				     struct opened_dump *dump)
{
	const struct ini_entry *offset = tcsi_ini_find(file, section, "offset");
	const struct ini_entry *length = tcsi_ini_find(file, section, "length");
	const struct ini_entry *address;
	struct tcs_error *error = tcsi_ini_require(file, section, "address", &address);

	if (!error)
		error = tcsi_ini_number(file, address, UINT64_MAX, &dump->address);
	if (!error && offset)
		error = tcsi_ini_number(file, offset, INT64_MAX, &dump->offset);
	if (!error && length)
		error = tcsi_ini_number(file, length, INT64_MAX, &dump->length);
	return error;
}

/* Memory that is not there is no reason to stop: the trace may never have gone near it. */
/* People name their program's ELF file as a dump at address 0. Memory there has no ELF header. */
static struct tcs_error *open_image(struct finder *finder, const char *path,
				    struct opened_dump *dump)
{
	struct tcs_error *error;

	if (!dump->address && !dump->offset) {
		error = tcsi_image_open_elf(path, &dump->image);
		if (!error)
			tcsi_finder_name(finder, dump->image);
		if (!error || tcs_error_code(error) == TCS_ERROR_MEMORY)
			return error;
		tcs_error_free(error);
	}
	return tcsi_image_open_raw(path, dump->offset, dump->length, dump->address, &dump->image);
}

static struct tcs_error *open_dump(struct dumps *dumps, const char *path, struct opened_dump *dump)
{
	struct notes *notes = &dumps->capture->notes;
	struct tcs_error *error;
	struct stat status;

	if (stat(path, &status) == 0 && (uint64_t)status.st_size > dump->offset &&
	    dump->length > (uint64_t)status.st_size - dump->offset) {
		tcsi_warn(notes,
			  "%s: the file is shorter than the snapshot's length= says; using what is "
			  "there",
			  path);
		dump->length = 0;
	}
	for (size_t i = 0; i < dumps->opened.count; i++) {
		const struct opened_dump *other = &dumps->opened.items[i];

		if (other->offset == dump->offset && other->length == dump->length &&
		    other->address == dump->address &&
		    strcmp(tcs_image_path(other->image), path) == 0) {
			dump->image = other->image;
			return NULL;
		}
	}
	error = open_image(dumps->capture->finder, path, dump);
	if (error && tcs_error_code(error) != TCS_ERROR_MEMORY) {
		tcsi_warn(notes, "going on without this memory: %s", tcs_error_message(error));
		tcs_error_free(error);
		dump->image = NULL;
		return NULL;
	}
	if (!error)
		error = tcsi_capture_own_image(dumps->capture, dump->image);
	if (!error && !ARRAY_PUSH(&dumps->opened, *dump))
		error = tcsi_error_memory();
	return error;
}

static struct tcs_error *read_dump(struct device *device, const char *section, struct dumps *dumps)
{
	struct opened_dump dump = { 0 };
	const struct ini_entry *name;
	unsigned spaces;
	char *path;
	struct tcs_error *error = tcsi_ini_require(&device->file, section, "file", &name);

	if (!error)
		error = read_extent(&device->file, section, &dump);
	if (!error)
		error = read_spaces(&device->file, section, &spaces);
	if (error)
		return error;
	if (++dumps->count > MOST_DUMPS)
		return tcsi_error(TCS_ERROR_UNSUPPORTED,
				  "%s:%u: the snapshot has more than %d memory dumps; join some",
				  device->file.path, name->line, MOST_DUMPS);
	path = tcsi_snapshot_path(dumps->directory, name->value, strlen(name->value));
	if (!path)
		return tcsi_error_memory();
	error = open_dump(dumps, path, &dump);
	free(path);
	if (!error && dump.image &&
	    !ARRAY_PUSH(&device->memory.list, (struct placement){ dump.image, 0, spaces, 0, 0 }))
		error = tcsi_error_memory();
	return error;
}

static struct tcs_error *read_dumps(struct device *device, struct dumps *dumps)
{
	const struct ini_file *file = &device->file;
	struct tcs_error *error = NULL;

	for (size_t i = 0; !error && i < file->entries.count; i++) {
		const struct ini_entry *entry = &file->entries.items[i];

		if (strncasecmp(entry->section, "dump", 4) != 0)
			continue;
		if (tcsi_ini_find(file, entry->section, entry->key) != entry)
			error = tcsi_error(TCS_ERROR_FORMAT,
					   "%s:%u: [%s] has a second %s=; give each dump a section "
					   "name of its own",
					   file->path, entry->line, entry->section, entry->key);
		else if (tcsi_ini_next(file, entry->section, NULL) == entry)
			error = read_dump(device, entry->section, dumps);
	}
	return error;
}

struct tcs_error *tcsi_device_read(const char *path, struct dumps *dumps, struct device *device)
{
	const struct ini_entry *name, *class, *type;
	struct tcs_error *error;

	*device = (struct device){ .cpu = -1 };
	error = tcsi_ini_read(path, &device->file);
	if (!error)
		error = tcsi_capture_remember(dumps->capture, path);
	if (!error)
		error = tcsi_ini_require(&device->file, "device", "name", &name);
	if (error)
		return error;
	class = tcsi_ini_find(&device->file, "device", "class");
	type = tcsi_ini_find(&device->file, "device", "type");
	device->name = name->value;
	device->type = type ? type->value : "";
	device->is_core = class && strcasecmp(class->value, "core") == 0;
	return read_dumps(device, dumps);
}

void tcsi_device_free(struct device *device)
{
	tcsi_ini_free(&device->file);
	free(device->memory.list.items);
}

bool tcsi_device_protocol(const struct device *device, enum tcs_protocol *protocol)
{
	static const struct {
		const char *prefix;
		enum tcs_protocol protocol;
	} types[] = {
		{ "ETM4", TCS_PROTOCOL_ETMV4 },  { "ETMv4", TCS_PROTOCOL_ETMV4 },
		{ "ETE", TCS_PROTOCOL_ETE },     { "ETM3", TCS_PROTOCOL_ETMV3 },
		{ "ETMv3", TCS_PROTOCOL_ETMV3 }, { "PTM", TCS_PROTOCOL_PTM },
		{ "PFT", TCS_PROTOCOL_PTM },
	};

	for (size_t i = 0; i < COUNT_OF(types); i++) {
		if (strncasecmp(device->type, types[i].prefix, strlen(types[i].prefix)) == 0) {
			*protocol = types[i].protocol;
			return true;
		}
	}
	return false;
}

struct tcs_error *tcsi_device_registers(const struct device *device, struct trace_config *config)
{
	static const enum trace_register needed[2][4] = {
		{ REG_ETMCR, REG_ETMTRACEIDR, REG_ETMIDR, REG_ETMCCER },
		{ REG_TRCCONFIGR, REG_TRCTRACEIDR, REG_TRCIDR0, REG_TRCIDR2 },
	};
	const struct ini_entry *entry = NULL;
	struct tcs_error *error = NULL;

	config->registers.value[REG_TRCIDR1] = 0x4100f403;
	config->registers.value[REG_TRCDEVARCH] = 0x47705a13;
	for (size_t i = 0; !error && i < COUNT_OF(needed[0]); i++)
		error = tcsi_ini_require(&device->file, "regs",
					 tcsi_register_name(needed[config_is_etm4(config)][i]),
					 &entry);
	for (entry = NULL; !error && (entry = tcsi_ini_next(&device->file, "regs", entry));) {
		int which = tcsi_register_find(entry->key);
		const struct ini_entry *first;
		uint64_t value;

		if (which < 0)
			continue;
		error = tcsi_ini_number(&device->file, entry, UINT32_MAX, &value);
		first = tcsi_ini_find(&device->file, "regs", entry->key);
		if (!error && first != entry && value != config->registers.value[which])
			error = tcsi_error(TCS_ERROR_FORMAT,
					   "%s:%u: %s has another value in line %u; keep one",
					   device->file.path, entry->line, entry->key, first->line);
		register_set(&config->registers, (enum trace_register)which, (uint32_t)value);
	}
	return error;
}
