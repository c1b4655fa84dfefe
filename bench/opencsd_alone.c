// SPDX-License-Identifier: BSD-3-Clause
/*
 * opencsd_alone [--count] INPUT [--sysroot DIR]: OpenCSD in its fastest way, with its own deframer,
 * the code in memory and a callback that does nothing, or that only counts instructions. The
 * library just says where the registers, the code and the fragments of trace are.
 */
#include <inttypes.h>
#include <stdlib.h>

#include <opencsd/c_api/opencsd_c_api.h>

#include "input.h"
#include "input/capture.h"

#define CHUNK_SIZE 65536

static uint64_t counted;

static ocsd_datapath_resp_t ignore(const void *data, const ocsd_trc_index_t index, const uint8_t id,
				   const ocsd_generic_trace_elem *element)
{
	(void)data, (void)index, (void)id, (void)element;
	return OCSD_RESP_CONT;
}

static ocsd_datapath_resp_t count(const void *data, const ocsd_trc_index_t index, const uint8_t id,
				  const ocsd_generic_trace_elem *element)
{
	if (element->elem_type == OCSD_GEN_TRC_ELEM_INSTR_RANGE)
		counted += element->num_instr_range;
	return ignore(data, index, id, element);
}

static bool add_unit(dcd_tree_handle_t tree, const struct trace_config *config)
{
	const uint32_t *value = config->registers.value;
	ocsd_etmv4_cfg registers = {
		.reg_idr0 = value[REG_TRCIDR0],
		.reg_idr1 = value[REG_TRCIDR1],
		.reg_idr2 = value[REG_TRCIDR2],
		.reg_idr8 = value[REG_TRCIDR8],
		.reg_configr = value[REG_TRCCONFIGR],
		.reg_traceidr = value[REG_TRCTRACEIDR],
		.arch_ver = config_is_m_profile(config) ? ARCH_V7 : ARCH_V8,
		.core_prof = config_is_m_profile(config) ? profile_CortexM : profile_CortexA,
	};
	unsigned char id;

	return config->protocol == TCS_PROTOCOL_ETMV4 &&
	       ocsd_dt_create_decoder(tree, OCSD_BUILTIN_DCD_ETMV4I, OCSD_CREATE_FLG_FULL_DECODER,
				      &registers, &id) == OCSD_OK;
}

/* All processes share one address space, so their code must not overlap. */
static void place_recorded_code(struct tcs_capture *capture, const struct recording *recording,
				struct placements *code)
{
	const struct layout *all = tcsi_recording_hints(recording)->user_only
					   ? tcsi_recording_all_maps(recording)
					   : tcsi_recording_kernel(recording);

	for (size_t i = 0; i < all->count; i++) {

		const char *sought = NULL;

		check(tcsi_finder_place(capture->finder, all->maps[i],
					tcsi_recording_hints(recording), code, &sought,
					&capture->notes));
	}
}

static void add_code(dcd_tree_handle_t tree, struct tcs_capture *capture,
		     const struct buffer *buffer)
{
	struct placements recorded = { 0 };
	struct space *space;

	if (buffer->recording)
		place_recorded_code(capture, buffer->recording, &recorded);
	space = tcsi_space_new(&recorded, &buffer->units.items[0].memory, SPACE_ANY, true);
	if (!space)
		errx(1, "out of memory");
	for (size_t i = 0; i < space->mappings.count; i++) {
		const struct tcs_mapping *mapping = &space->mappings.items[i].public;

		if (ocsd_dt_add_buffer_mem_acc(
			    tree, mapping->start, OCSD_MEM_SPACE_ANY, mapping->bytes,
			    (uint32_t)(mapping->end - mapping->start) & ~1U) != OCSD_OK)
			errx(1, "OpenCSD refuses the code at %#" PRIx64, mapping->start);
	}
	tcsi_space_free(space);
	free(recorded.list.items);
}

static void feed(dcd_tree_handle_t tree, uint64_t index, const uint8_t *trace, size_t size)
{
	for (size_t at = 0; at < size;) {
		uint32_t used = 0;
		ocsd_datapath_resp_t response =
			ocsd_dt_process_data(tree, OCSD_OP_DATA, (uint32_t)(index + at),
					     (uint32_t)(size - at), trace + at, &used);

		/* Where one copy of a trace meets the next, a packet can be cut in two. */
		if (OCSD_DATA_RESP_IS_FATAL(response))
			ocsd_dt_process_data(tree, OCSD_OP_RESET, 0, 0, NULL, NULL);
		at += MAX(used, OCSD_DFRMTR_FRAME_SIZE);
	}
}

static void decode_fragment(dcd_tree_handle_t tree, const struct blob *blob,
			    const struct fragment *fragment)
{
	static uint8_t chunk[CHUNK_SIZE];

	for (uint64_t at = 0; at < fragment->size; at += CHUNK_SIZE) {
		size_t size = (size_t)MIN(fragment->size - at, CHUNK_SIZE);

		check(tcsi_blob_read(blob, fragment->offset + at, chunk, size));
		feed(tree, at, chunk, size);
	}
	ocsd_dt_process_data(tree, OCSD_OP_EOT, 0, 0, NULL, NULL);
	ocsd_dt_process_data(tree, OCSD_OP_RESET, 0, 0, NULL, NULL);
}

static void decode_buffer(struct tcs_capture *capture, const struct buffer *buffer, bool counting)
{
	dcd_tree_handle_t tree =
		ocsd_create_dcd_tree(OCSD_TRC_SRC_FRAME_FORMATTED, OCSD_DFRMTR_FRAME_MEM_ALIGN);
	bool ok = tree && buffer->units.count && buffer->framing == TCS_FRAMING_FRAMES;

	for (size_t i = 0; ok && i < buffer->units.count; i++)
		ok = add_unit(tree, &buffer->units.items[i].config);
	if (!ok || ocsd_dt_set_gen_elem_outfn(tree, counting ? count : ignore, NULL) != OCSD_OK)
		errx(1, "%s: OpenCSD refuses it; use formatted ETMv4 trace", buffer->name);
	add_code(tree, capture, buffer);
	for (size_t i = 0; i < buffer->fragments.count; i++)
		decode_fragment(tree, buffer->blob, &buffer->fragments.items[i]);
	ocsd_destroy_dcd_tree(tree);
}

int main(int argc, char **argv)
{
	bool counting = argc > 1 && strcmp(argv[1], "--count") == 0;
	struct tcs_capture *capture = open_input(argc - 1 - counting, argv + 1 + counting);

	for (size_t i = 0; i < capture->buffers.count; i++)
		decode_buffer(capture, capture->buffers.items[i], counting);
	if (counting)
		printf("%" PRIu64 "\n", counted);
	tcs_capture_free(capture);
	return 0;
}
