// SPDX-License-Identifier: BSD-3-Clause
#include "flow/opencsd_tree.h"

#include <pthread.h>
#include <string.h>

#include <tracecs.h>

#include "flow/opencsd.h"
#include "protocol/names.h"

/* The version whose results the block engine gives. */
#define REFERENCE_VERSION 0x010800
#define TRCIDR0_TIMESTAMP_MARKERS (UINT32_C(1) << 23)
/* OpenCSD's cache reads outside itself when the end of a word wraps round to address 0. */
#define LAST_READABLE (UINT64_MAX - 4)

/* Guards OpenCSD's own globals: its handle map, its registry and its text buffers. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

const char *tcs_opencsd_version(void)
{
	return ocsd_get_version_str();
}

bool tcsi_opencsd_is_old(void)
{
	return ocsd_get_version() < REFERENCE_VERSION;
}

union config {
	ocsd_etmv4_cfg etm4;
	ocsd_ete_cfg ete;
	ocsd_etmv3_cfg etm3;
	ocsd_ptm_cfg ptm;
};

/* A-profile cores get the newest instruction set: an older one cannot have run what it adds. */
static ocsd_arch_profile_t architecture(const struct trace_config *config)
{
	ocsd_arch_version_t newest = config_is_etm4(config) ? ARCH_AA64 : ARCH_V7;

	switch (config->profile) {
	case PROFILE_M_V7:
		return (ocsd_arch_profile_t){ ARCH_V7, profile_CortexM };
	case PROFILE_M_V8:
		return (ocsd_arch_profile_t){ ARCH_V8, profile_CortexM };
	case PROFILE_R:
		return (ocsd_arch_profile_t){ newest, profile_CortexR };
	default:
		return (ocsd_arch_profile_t){ newest, profile_CortexA };
	}
}

/* Returns the decoder's name. The stream is deframed already, so any trace ID will do. */
static const char *translate(const struct trace_config *config, union config *result)
{
	const uint32_t *value = config->registers.value;
	/* With this bit, a decoder that starts late would drop timestamps that an earlier one
	 * keeps. */
	uint32_t idr0 = value[REG_TRCIDR0] & ~TRCIDR0_TIMESTAMP_MARKERS;
	ocsd_arch_profile_t core = architecture(config);

	switch (config->protocol) {
	case TCS_PROTOCOL_ETMV4:
		result->etm4 = (ocsd_etmv4_cfg){
			.reg_idr0 = idr0,
			.reg_idr1 = value[REG_TRCIDR1],
			.reg_idr2 = value[REG_TRCIDR2],
			.reg_idr8 = value[REG_TRCIDR8],
			.reg_configr = value[REG_TRCCONFIGR],
			.reg_traceidr = 1,
			.arch_ver = core.arch,
			.core_prof = core.profile,
		};
		return OCSD_BUILTIN_DCD_ETMV4I;
	case TCS_PROTOCOL_ETE:
		result->ete = (ocsd_ete_cfg){
			.reg_idr0 = idr0,
			.reg_idr1 = value[REG_TRCIDR1],
			.reg_idr2 = value[REG_TRCIDR2],
			.reg_idr8 = value[REG_TRCIDR8],
			.reg_devarch = value[REG_TRCDEVARCH],
			.reg_configr = value[REG_TRCCONFIGR],
			.reg_traceidr = 1,
			.arch_ver = core.arch,
			.core_prof = core.profile,
		};
		return OCSD_BUILTIN_DCD_ETE;
	case TCS_PROTOCOL_ETMV3:
		result->etm3 = (ocsd_etmv3_cfg){ value[REG_ETMIDR],  value[REG_ETMCR],
						 value[REG_ETMCCER], 1,
						 core.arch,          core.profile };
		return OCSD_BUILTIN_DCD_ETMV3;
	default:
		result->ptm =
			(ocsd_ptm_cfg){ value[REG_ETMIDR], value[REG_ETMCR], value[REG_ETMCCER], 1,
					core.arch,         core.profile };
		return OCSD_BUILTIN_DCD_PTM;
	}
}

/* Old releases have no packet callback for ETE, whose packets they read as ETM version 5. */
static struct trace_config as_etm4(const struct trace_config *config)
{
	struct trace_config result = *config;
	uint32_t *value = result.registers.value;

	if (config->protocol == TCS_PROTOCOL_ETE) {
		result.protocol = TCS_PROTOCOL_ETMV4;
		value[REG_TRCIDR1] = 0x500 | (value[REG_TRCDEVARCH] >> 12 & 0xf0);
	}
	return result;
}

/* A decoder is given only what has been committed. */
static struct trace_config without_speculation(const struct trace_config *config)
{
	struct trace_config result = *config;

	result.registers.value[REG_TRCIDR8] = 0;
	return result;
}

static ocsd_err_t build(struct tree *tree, const struct trace_config *trace_config,
			const struct tree_callbacks *callbacks)
{
	int flags = callbacks->packet ? OCSD_CREATE_FLG_PACKET_PROC : OCSD_CREATE_FLG_FULL_DECODER;
	union config config;
	struct trace_config told =
		callbacks->packet ? as_etm4(trace_config) : without_speculation(trace_config);
	const char *name = translate(&told, &config);
	ocsd_err_t status;
	void *function;

	tree->handle = ocsd_create_dcd_tree(OCSD_TRC_SRC_SINGLE, 0);
	if (!tree->handle)
		return OCSD_ERR_MEM;
	status = ocsd_dt_create_decoder(tree->handle, name, flags, &config, &tree->id);
	if (status == OCSD_OK && callbacks->packet) {
		/* ISO C has no cast from a function pointer to the void pointer that this takes. */
		memcpy(&function, &callbacks->packet, sizeof(function));
		return ocsd_dt_attach_packet_callback(tree->handle, tree->id, OCSD_C_API_CB_PKT_MON,
						      function, callbacks->data);
	}
	if (status == OCSD_OK)
		status = ocsd_dt_set_gen_elem_outfn(tree->handle, callbacks->element,
						    callbacks->data);
	if (status == OCSD_OK)
		status = ocsd_dt_add_callback_mem_acc(tree->handle, 0, LAST_READABLE,
						      OCSD_MEM_SPACE_ANY, callbacks->memory,
						      callbacks->data);
	return status;
}

struct tcs_error *tcsi_tree_open(struct tree *tree, const struct source *source,
				 const struct tree_callbacks *callbacks)
{
	char reason[256];
	ocsd_err_t status;

	*tree = (struct tree){ 0 };
	/* Releases share a soname, but not their enums and structs. */
	if (ocsd_get_version() >> 8 != OCSD_VER_NUM >> 8)
		return tcsi_error(TCS_ERROR_UNSUPPORTED,
				  "libtracecs was built for OpenCSD " OCSD_VER_STRING
				  " but runs with %s, whose interface differs; rebuild it",
				  ocsd_get_version_str());
	pthread_mutex_lock(&lock);
	status = build(tree, &source->config, callbacks);
	if (status != OCSD_OK)
		ocsd_err_str(status, reason, sizeof(reason));
	pthread_mutex_unlock(&lock);
	if (status == OCSD_OK)
		return NULL;
	tcsi_tree_close(tree);
	if (status == OCSD_ERR_MEM)
		return tcsi_error_memory();
	return tcsi_error(TCS_ERROR_UNSUPPORTED,
			  "%s: OpenCSD refuses the %s registers of trace ID 0x%x (%.*s); check "
			  "them, or choose other sources with --id",
			  source->public.buffer, tcsi_protocol_name(source->config.protocol),
			  (unsigned)source->public.id, (int)strcspn(reason, "\n"), reason);
}

void tcsi_tree_close(struct tree *tree)
{
	if (!tree->handle)
		return;
	pthread_mutex_lock(&lock);
	ocsd_destroy_dcd_tree(tree->handle);
	pthread_mutex_unlock(&lock);
	tree->handle = NULL;
}

bool tcsi_tree_feed(struct tree *tree, const uint8_t *bytes, size_t size, uint64_t offset)
{
	uint32_t used = 0;

	tree->offset = offset + size;
	return !OCSD_DATA_RESP_IS_FATAL(ocsd_dt_process_data(tree->handle, OCSD_OP_DATA,
							     (uint32_t)offset, (uint32_t)size,
							     bytes, &used)) &&
	       used == size;
}

void tcsi_tree_order(struct tree *tree, ocsd_datapath_op_t operation)
{
	ocsd_dt_process_data(tree->handle, operation, (uint32_t)tree->offset, 0, NULL, NULL);
}

void tcsi_tree_packet_text(enum tcs_protocol protocol, const void *packet, char *text, int size)
{
	/* ETE packets are ETMv4's, and only that name is known to every release. */
	ocsd_trace_protocol_t kind = OCSD_PROTOCOL_ETMV4I;

	if (protocol == TCS_PROTOCOL_ETMV3)
		kind = OCSD_PROTOCOL_ETMV3;
	else if (protocol == TCS_PROTOCOL_PTM)
		kind = OCSD_PROTOCOL_PTM;
	text[0] = '\0';
	pthread_mutex_lock(&lock);
	ocsd_pkt_str(kind, packet, text, size);
	pthread_mutex_unlock(&lock);
}
