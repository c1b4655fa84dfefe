// SPDX-License-Identifier: BSD-3-Clause
#include "baseline.h"

#include <opencsd/c_api/opencsd_c_api.h>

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
		.arch_ver = ARCH_V8,
		.core_prof = profile_CortexA,
	};
	unsigned char id;

	return config->protocol == TCS_PROTOCOL_ETMV4 &&
	       ocsd_dt_create_decoder(tree, OCSD_BUILTIN_DCD_ETMV4I, OCSD_CREATE_FLG_FULL_DECODER,
				      &registers, &id) == OCSD_OK;
}

static bool add_code(dcd_tree_handle_t tree, const struct placements *memory)
{
	struct space *space = tcsi_space_new(memory, &(struct placements){ 0 }, SPACE_ANY, true);
	bool ok = space != NULL;

	for (size_t i = 0; ok && i < space->mappings.count; i++) {
		const struct tcs_mapping *mapping = &space->mappings.items[i].public;

		ok = ocsd_dt_add_buffer_mem_acc(
			     tree, mapping->start, OCSD_MEM_SPACE_ANY, mapping->bytes,
			     (uint32_t)(mapping->end - mapping->start)) == OCSD_OK;
	}
	tcsi_space_free(space);
	return ok;
}

static void feed(dcd_tree_handle_t tree, const uint8_t *trace, size_t size)
{
	for (size_t at = 0; at < size;) {
		uint32_t used = 0;
		ocsd_datapath_resp_t response = ocsd_dt_process_data(
			tree, OCSD_OP_DATA, (uint32_t)at, (uint32_t)MIN(size - at, CHUNK_SIZE),
			trace + at, &used);

		/* Where one copy of the trace meets the next, a packet can be cut in two. */
		if (OCSD_DATA_RESP_IS_FATAL(response))
			ocsd_dt_process_data(tree, OCSD_OP_RESET, 0, 0, NULL, NULL);
		at += MAX(used, OCSD_DFRMTR_FRAME_SIZE);
	}
	ocsd_dt_process_data(tree, OCSD_OP_EOT, 0, 0, NULL, NULL);
}

bool baseline_decode(const struct buffer *buffer, const uint8_t *trace, size_t size,
		     uint64_t *instructions)
{
	dcd_tree_handle_t tree =
		ocsd_create_dcd_tree(OCSD_TRC_SRC_FRAME_FORMATTED, OCSD_DFRMTR_FRAME_MEM_ALIGN);
	bool ok = tree && buffer->units.count && buffer->framing == TCS_FRAMING_FRAMES;

	for (size_t i = 0; ok && i < buffer->units.count; i++)
		ok = add_unit(tree, &buffer->units.items[i].config);
	ok = ok && add_code(tree, &buffer->units.items[0].memory) &&
	     ocsd_dt_set_gen_elem_outfn(tree, instructions ? count : ignore, NULL) == OCSD_OK;
	counted = 0;
	if (ok)
		feed(tree, trace, size);
	if (instructions)
		*instructions = counted;
	if (tree)
		ocsd_destroy_dcd_tree(tree);
	return ok;
}
