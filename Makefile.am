ACLOCAL_AMFLAGS = -I m4

# The tools and the examples see only the public headers, and the simulator not even those.
PUBLIC_CPPFLAGS = -include config.h -I$(srcdir)/include
AM_CPPFLAGS = $(PUBLIC_CPPFLAGS) -I$(srcdir)/lib $(OPENCSD_CFLAGS) $(ELF_CFLAGS) $(DW_CFLAGS) \
	$(ARCHIVE_CFLAGS) $(CAPSTONE_CFLAGS) $(INIH_CFLAGS) $(LZMA_CFLAGS) $(ZLIB_CFLAGS) \
	$(ZSTD_CFLAGS) $(CHECK_CFLAGS)
AM_CFLAGS = -std=c11 -fno-semantic-interposition $(WARNING_CFLAGS) $(SANITIZER_FLAGS)
AM_LDFLAGS = $(SANITIZER_FLAGS)

EXTRA_DIST = LICENSE NEWS.md README.md autogen.sh debian docs scripts
# Not the folder itself: that is also the name of the target that makes them again.
EXTRA_DIST += $(srcdir)/fixtures/*
EXTRA_DIST += lib/libtracecs.abi lib/libtracecs.constants lib/libtracecs.sym

# What is built. "configure --disable-decoder" leaves only csrecord.

bin_PROGRAMS = csrecord
check_LIBRARIES =
check_PROGRAMS =
noinst_LIBRARIES = tools/librecording.a
noinst_LTLIBRARIES = lib/librecord.la lib/libsystem.la lib/libutil.la
noinst_PROGRAMS =
if DECODER
bin_PROGRAMS += cscov csdecode csreport
check_LIBRARIES += tests/libkernel.a tests/libsim.a
check_PROGRAMS += $(bench_programs) tests/csrecord-dummy tests/csrecord-fake \
	tests/linuxcalls tests/linuxjudge tests/linuxrun tests/profile-self-fake tests/tracesim
include_HEADERS = include/tracecs.h
lib_LTLIBRARIES = libtracecs.la
noinst_LIBRARIES += tools/libdecoding.a
noinst_LTLIBRARIES += lib/libcore.la
noinst_PROGRAMS += examples/fuzz_coverage examples/profile_self examples/trace_calls
pkgconfig_DATA = libtracecs.pc
tracecsincludedir = $(includedir)/tracecs
else
tracecsincludedir =
endif

# The library. Unit tests link the convenience library, to reach its private functions.

tracecsinclude_HEADERS = \
	include/tracecs/board.h \
	include/tracecs/calls.h \
	include/tracecs/capture.h \
	include/tracecs/coverage.h \
	include/tracecs/decoder.h \
	include/tracecs/error.h \
	include/tracecs/event.h \
	include/tracecs/export.h \
	include/tracecs/image.h \
	include/tracecs/latency.h \
	include/tracecs/profile.h \
	include/tracecs/record.h \
	include/tracecs/remote.h

lib_libcore_la_LIBADD = lib/libutil.la $(OPENCSD_LIBS) $(DW_LIBS) $(ELF_LIBS) $(CAPSTONE_LIBS) \
	$(ARCHIVE_LIBS) $(INIH_LIBS) $(LZMA_LIBS) $(ZLIB_LIBS) $(ZSTD_LIBS) -lstdc++
lib_libcore_la_SOURCES = \
	lib/analysis/annotation.c lib/analysis/annotation.h \
	lib/analysis/annotator.c lib/analysis/annotator.h \
	lib/analysis/diff.c lib/analysis/diff.h \
	lib/analysis/edges.c lib/analysis/edges.h \
	lib/analysis/graph/call_edges.c \
	lib/analysis/graph/call_graph.c lib/analysis/graph/call_graph.h \
	lib/analysis/graph/call_tree.c lib/analysis/graph/call_tree.h \
	lib/analysis/objects.c lib/analysis/objects.h \
	lib/analysis/pieces.c lib/analysis/pieces.h \
	lib/analysis/profile.c lib/analysis/profile.h \
	lib/analysis/stacks/branches.c \
	lib/analysis/stacks/idioms.c lib/analysis/stacks/idioms.h \
	lib/analysis/stacks/machine.h \
	lib/analysis/stacks/pauses.c \
	lib/analysis/stacks/routines.c lib/analysis/stacks/routines.h \
	lib/analysis/stacks/spans.c lib/analysis/stacks/spans.h \
	lib/analysis/stacks/stacks.c lib/analysis/stacks/stacks.h \
	lib/analysis/stacks/syscall_names.c \
	lib/analysis/stacks/syscalls.c lib/analysis/stacks/syscalls.h \
	lib/analysis/summary.c lib/analysis/summary.h \
	lib/analysis/timing/histogram.c lib/analysis/timing/histogram.h \
	lib/analysis/timing/latency.c lib/analysis/timing/latency.h \
	lib/analysis/timing/latency_rows.c \
	lib/analysis/timing/pace.c lib/analysis/timing/pace.h \
	lib/analysis/timing/slices.c lib/analysis/timing/slices.h \
	lib/analysis/timing/stopwatch.c lib/analysis/timing/stopwatch.h \
	lib/analysis/timing/timeline.c lib/analysis/timing/timeline.h \
	lib/coverage/accuracy.c \
	lib/coverage/binaries.c lib/coverage/binaries.h \
	lib/coverage/body.c lib/coverage/body.h \
	lib/coverage/builder.c lib/coverage/builder.h \
	lib/coverage/coverage.c \
	lib/coverage/evidence.c \
	lib/coverage/inlined.c \
	lib/coverage/kernel_text.c lib/coverage/kernel_text.h \
	lib/coverage/model.c lib/coverage/model.h \
	lib/coverage/optimisation.c \
	lib/coverage/roles.c \
	lib/coverage/scope.c \
	lib/coverage/visits.c lib/coverage/visits.h \
	lib/decode/clock.c lib/decode/clock.h \
	lib/decode/code.c lib/decode/code.h \
	lib/decode/context.c lib/decode/context.h \
	lib/decode/decoder.c lib/decode/decoder.h \
	lib/decode/diagnosis.c lib/decode/diagnosis.h \
	lib/decode/engine/block_engine.c lib/decode/engine/block_engine.h \
	lib/decode/engine/block_run.c \
	lib/decode/engine/blocks.c lib/decode/engine/blocks.h \
	lib/decode/engine/check.c lib/decode/engine/check.h \
	lib/decode/engine/counters.c lib/decode/engine/counters.h \
	lib/decode/engine/opencsd.c lib/decode/engine/opencsd.h \
	lib/decode/engine/opencsd_code.c lib/decode/engine/opencsd_code.h \
	lib/decode/engine/opencsd_engine.c lib/decode/engine/opencsd_engine.h \
	lib/decode/engine/opencsd_packets.c \
	lib/decode/engine/opencsd_tree.c lib/decode/engine/opencsd_tree.h \
	lib/decode/engine/return_stack.h \
	lib/decode/engine/run.c lib/decode/engine/run.h \
	lib/decode/engine/scratch.c lib/decode/engine/scratch.h \
	lib/decode/engine/sink.c lib/decode/engine/sink.h \
	lib/decode/engine/track.c lib/decode/engine/track.h \
	lib/decode/engine/walk.c lib/decode/engine/walk.h \
	lib/decode/etm4/cut_point.c lib/decode/etm4/cut_point.h \
	lib/decode/etm4/packet.c lib/decode/etm4/packet.h \
	lib/decode/etm4/quick.c lib/decode/etm4/quick.h \
	lib/decode/etm4/reader.c lib/decode/etm4/reader.h \
	lib/decode/etm4/speculation.c lib/decode/etm4/speculation.h \
	lib/decode/etm4/sync.c lib/decode/etm4/sync.h \
	lib/decode/feed.c lib/decode/feed.h \
	lib/decode/findings.c lib/decode/findings.h \
	lib/decode/infer/byte_order.c lib/decode/infer/byte_order.h \
	lib/decode/infer/dump.c lib/decode/infer/dump.h \
	lib/decode/infer/framing.c lib/decode/infer/framing.h \
	lib/decode/infer/framing_score.c lib/decode/infer/framing_score.h \
	lib/decode/infer/inferred.c lib/decode/infer/inferred.h \
	lib/decode/infer/load_sample.c lib/decode/infer/load_sample.h \
	lib/decode/infer/load_search.c lib/decode/infer/load_search.h \
	lib/decode/infer/load_walk.c lib/decode/infer/load_walk.h \
	lib/decode/infer/loads.c lib/decode/infer/loads.h \
	lib/decode/infer/order.c lib/decode/infer/order.h \
	lib/decode/infer/register_depth.c lib/decode/infer/register_depth.h \
	lib/decode/infer/register_doubts.c \
	lib/decode/infer/register_packets.c \
	lib/decode/infer/register_report.c \
	lib/decode/infer/register_sample.c lib/decode/infer/register_sample.h \
	lib/decode/infer/register_traits.c lib/decode/infer/register_traits.h \
	lib/decode/infer/register_trial.c \
	lib/decode/infer/registers.h \
	lib/decode/infer/trial.c lib/decode/infer/trial.h \
	lib/decode/kernel/call_stack.h \
	lib/decode/kernel/dump_kernel.c lib/decode/kernel/dump_kernel.h \
	lib/decode/kernel/evidence.c lib/decode/kernel/evidence.h \
	lib/decode/kernel/guests.c lib/decode/kernel/guests.h \
	lib/decode/kernel/kernel_code.c lib/decode/kernel/kernel_code.h \
	lib/decode/kernel/patches.c lib/decode/kernel/patches.h \
	lib/decode/kernel/pins.c lib/decode/kernel/pins.h \
	lib/decode/kernel/reading.c lib/decode/kernel/reading.h \
	lib/decode/kernel/settle.c lib/decode/kernel/settle.h \
	lib/decode/kernel/stretches.c lib/decode/kernel/stretches.h \
	lib/decode/kernel/walks.c lib/decode/kernel/walks.h \
	lib/decode/landing.c lib/decode/landing.h \
	lib/decode/merge.c lib/decode/merge.h \
	lib/decode/missing.c lib/decode/missing.h \
	lib/decode/names.c lib/decode/names.h \
	lib/decode/packets.c lib/decode/packets.h \
	lib/decode/part.c lib/decode/part.h \
	lib/decode/part_bounds.c \
	lib/decode/progress.h \
	lib/decode/recount.c lib/decode/recount.h \
	lib/decode/restore.c lib/decode/restore.h \
	lib/decode/reset_ids.c lib/decode/reset_ids.h \
	lib/decode/selection.c lib/decode/selection.h \
	lib/decode/settings.c \
	lib/decode/skip.c lib/decode/skip.h \
	lib/decode/source.h \
	lib/decode/stages.c lib/decode/stages.h \
	lib/decode/survey.c lib/decode/survey.h \
	lib/decode/tally.c lib/decode/tally.h \
	lib/decode/threads/leg.c lib/decode/threads/leg.h \
	lib/decode/threads/relay.c lib/decode/threads/relay.h \
	lib/decode/threads/seam.c lib/decode/threads/seam.h \
	lib/decode/threads/workers.c lib/decode/threads/workers.h \
	lib/decode/uses.c lib/decode/uses.h \
	lib/decode/verify.c lib/decode/verify.h \
	lib/export/coverage/cobertura.c \
	lib/export/coverage/formats.h \
	lib/export/coverage/json.c \
	lib/export/coverage/lcov.c \
	lib/export/coverage/listing.c \
	lib/export/coverage/text.c \
	lib/export/coverage/write.c \
	lib/export/foreign/autofdo.c \
	lib/export/foreign/bolt.c \
	lib/export/foreign/callgrind.c \
	lib/export/foreign/callgrind_model.c lib/export/foreign/callgrind_model.h \
	lib/export/foreign/folded.c \
	lib/export/foreign/pprof.c \
	lib/export/foreign/pprof_tables.c lib/export/foreign/pprof_tables.h \
	lib/export/foreign/protobuf.c lib/export/foreign/protobuf.h \
	lib/export/foreign/timeline_json.c \
	lib/export/formats.h \
	lib/export/html/graph.c \
	lib/export/html/html.c lib/export/html/html.h \
	lib/export/html/listings.c \
	lib/export/html/timeline.c \
	lib/export/phrases.c lib/export/phrases.h \
	lib/export/reports/annotate.c \
	lib/export/reports/annotation_text.c lib/export/reports/annotation_text.h \
	lib/export/reports/call_graph_text.c \
	lib/export/reports/diff_text.c \
	lib/export/reports/latency_text.c \
	lib/export/reports/profile_text.c \
	lib/export/reports/summary_text.c \
	lib/export/save.c \
	lib/export/streams/branch_list.c \
	lib/export/streams/call_list.c \
	lib/export/streams/event_text.c lib/export/streams/event_text.h \
	lib/export/streams/event_walk.c \
	lib/export/streams/listing.c \
	lib/export/streams/packet_list.c \
	lib/export/streams/range_list.c \
	lib/export/overwrite.c \
	lib/export/write.c \
	lib/export/writer.c lib/export/writer.h \
	lib/frame/deformat.c lib/frame/deformat.h \
	lib/frame/frame.c lib/frame/frame.h \
	lib/frame/index.c lib/frame/index.h \
	lib/frame/stream.c lib/frame/stream.h \
	lib/image/elf/attributes.c lib/image/elf/attributes.h \
	lib/image/elf/file.c lib/image/elf/file.h \
	lib/image/elf/file_map.c lib/image/elf/file_map.h \
	lib/image/elf/layout.c \
	lib/image/elf/load.c \
	lib/image/elf/tables.c lib/image/elf/tables.h \
	lib/image/elf/unpack.c lib/image/elf/unpack.h \
	lib/image/find/debug_file.c \
	lib/image/find/debuginfod.c lib/image/find/debuginfod.h \
	lib/image/find/finder.c lib/image/find/finder.h \
	lib/image/find/finder_private.h \
	lib/image/find/identity.c lib/image/find/identity.h \
	lib/image/find/jit.c \
	lib/image/find/match.c \
	lib/image/find/place.c \
	lib/image/find/search.c lib/image/find/search.h \
	lib/image/find/search_result.c \
	lib/image/find/symdir.c lib/image/find/symdir.h \
	lib/image/functions/claims.h \
	lib/image/functions/functions.c \
	lib/image/functions/guess.c lib/image/functions/guess.h \
	lib/image/functions/namesakes.c lib/image/functions/namesakes.h \
	lib/image/functions/plt.c \
	lib/image/functions/symbols.c \
	lib/image/functions/tiling.c \
	lib/image/functions/unwind.c \
	lib/image/functions/wanted.c lib/image/functions/wanted.h \
	lib/image/hex_records.c lib/image/hex_records.h \
	lib/image/image.c lib/image/image.h \
	lib/image/image_private.h \
	lib/image/instructions/code_marks.c lib/image/instructions/code_marks.h \
	lib/image/instructions/constants.c lib/image/instructions/constants.h \
	lib/image/instructions/disassembler.h \
	lib/image/instructions/isa.c lib/image/instructions/isa.h \
	lib/image/instructions/newer.c lib/image/instructions/newer.h \
	lib/image/instructions/outline.c lib/image/instructions/outline.h \
	lib/image/kernel/alternatives.c \
	lib/image/kernel/capabilities.c lib/image/kernel/capabilities.h \
	lib/image/kernel/ftrace.c \
	lib/image/kernel/hook_keys.c \
	lib/image/kernel/kallsyms.c lib/image/kernel/kallsyms.h \
	lib/image/kernel/kcore.c lib/image/kernel/kcore.h \
	lib/image/kernel/kernel.c lib/image/kernel/kernel.h \
	lib/image/kernel/linked.c lib/image/kernel/linked.h \
	lib/image/kernel/lists.c lib/image/kernel/lists.h \
	lib/image/kernel/module.c lib/image/kernel/module.h \
	lib/image/kernel/module_layout.c \
	lib/image/kernel/module_link.c lib/image/kernel/module_link.h \
	lib/image/kernel/module_plt.c \
	lib/image/kernel/patch_reader.h \
	lib/image/kernel/patch_table.c lib/image/kernel/patch_table.h \
	lib/image/kernel/patched.c lib/image/kernel/patched.h \
	lib/image/kernel/static_keys.c \
	lib/image/kernel/trampoline.c lib/image/kernel/trampoline.h \
	lib/image/likeness.c lib/image/likeness.h \
	lib/image/memory.c \
	lib/image/paths.c lib/image/paths.h \
	lib/image/source/inlines.c lib/image/source/inlines.h \
	lib/image/source/line_program.c lib/image/source/line_program.h \
	lib/image/source/lines.c \
	lib/image/source/map.c lib/image/source/map.h \
	lib/image/source/rows.h \
	lib/image/source/text.c lib/image/source/text.h \
	lib/image/source/units.h \
	lib/image/space.c lib/image/space.h \
	lib/input/add.c \
	lib/input/archive.c lib/input/archive.h \
	lib/input/blob.c lib/input/blob.h \
	lib/input/capture.c lib/input/capture.h \
	lib/input/config.c lib/input/config.h \
	lib/input/foreign.c lib/input/foreign.h \
	lib/input/given_code.c \
	lib/input/ini_file.c lib/input/ini_file.h \
	lib/input/member_names.c lib/input/member_names.h \
	lib/input/perf/buffers.c \
	lib/input/perf/collisions.c \
	lib/input/perf/file.h \
	lib/input/perf/header.c \
	lib/input/perf/maps.c \
	lib/input/perf/perf.h \
	lib/input/perf/pieces.c \
	lib/input/perf/read.c \
	lib/input/perf/records.c \
	lib/input/perf/stream.c \
	lib/input/perf/times.c \
	lib/input/perf/units.c \
	lib/input/perf/unpack.c \
	lib/input/recording/absences.c \
	lib/input/recording/epochs.c \
	lib/input/recording/private.h \
	lib/input/recording/recording.c lib/input/recording/recording.h \
	lib/input/recording/replay.c \
	lib/input/recording/turns.c \
	lib/input/saved.c lib/input/saved.h \
	lib/input/snapshot.c lib/input/snapshot.h \
	lib/input/snapshot_device.c lib/input/snapshot_device.h \
	lib/input/text_dump.c lib/input/text_dump.h \
	lib/input/text_line.c lib/input/text_line.h \
	lib/util/amount.c lib/util/amount.h \
	lib/util/bytes.c \
	lib/util/byte_source.h \
	lib/util/notes.c lib/util/notes.h \
	lib/util/strings.c lib/util/strings.h \
	lib/util/temporary.c lib/util/temporary.h \
	lib/util/text_reader.c lib/util/text_reader.h \
	lib/util/text_sample.c lib/util/text_sample.h \
	lib/util/threads.c lib/util/threads.h \
	lib/util/unpack.c lib/util/unpack.h

if CAPSTONE
lib_libcore_la_SOURCES += lib/image/instructions/disassembler.c
else
lib_libcore_la_SOURCES += lib/image/instructions/no_disassembler.c
endif

nodist_lib_libcore_la_SOURCES = lib/export/html/page_data.c

# The HTML report's page, in the order that embed takes its files.
page_files = \
	$(srcdir)/lib/export/html/page/page.html \
	$(srcdir)/lib/export/html/page/page.css \
	$(srcdir)/lib/export/html/page/common.js \
	$(srcdir)/lib/export/html/page/chart.js \
	$(srcdir)/lib/export/html/page/health.js \
	$(srcdir)/lib/export/html/page/flame.js \
	$(srcdir)/lib/export/html/page/timeline.js \
	$(srcdir)/lib/export/html/page/listing.js \
	$(srcdir)/lib/export/html/page/functions.js \
	$(srcdir)/lib/export/html/page/main.js
EXTRA_DIST += lib/export/html/page
MOSTLYCLEANFILES = lib/export/html/page_data.c

lib/export/html/page_data.c: $(srcdir)/lib/export/html/page/embed $(page_files)
	$(AM_V_GEN)$(MKDIR_P) lib/export/html && \
	$(SHELL) $(srcdir)/lib/export/html/page/embed $(page_files) >$@.new && mv $@.new $@

# Capture needs only libc. Its calls into the kernel are apart, for tests to replace.

lib_librecord_la_SOURCES = \
	lib/record/binary.c lib/record/binary.h \
	lib/record/board/board.c lib/record/board/board.h \
	lib/record/board/check.h \
	lib/record/board/check_json.c \
	lib/record/board/check_run.c \
	lib/record/board/check_text.c \
	lib/record/board/explain.c \
	lib/record/board/files.c lib/record/board/files.h \
	lib/record/board/idle.c \
	lib/record/board/names.c lib/record/board/names.h \
	lib/record/board/obstacles.c lib/record/board/obstacles.h \
	lib/record/board/obstacles_drivers.c \
	lib/record/board/obstacles_hardware.c \
	lib/record/board/obstacles_system.c \
	lib/record/board/paths.c \
	lib/record/board/setup.c \
	lib/record/board/trace_ids.c \
	lib/record/code_watch.c lib/record/code_watch.h \
	lib/record/command.c lib/record/command.h \
	lib/record/control.c \
	lib/record/filter.c lib/record/filter.h \
	lib/record/kcore_copy.c \
	lib/record/kcore_trampoline.c \
	lib/record/kernel_code.c lib/record/kernel_code.h \
	lib/record/mapped.c lib/record/mapped.h \
	lib/record/notify.c lib/record/notify.h \
	lib/record/output.c lib/record/output.h \
	lib/record/output_names.c \
	lib/record/overlay.c lib/record/overlay.h \
	lib/record/perf/abi.h \
	lib/record/perf/context_filter.c lib/record/perf/context_filter.h \
	lib/record/perf/events.c lib/record/perf/events.h \
	lib/record/perf/file_header.c lib/record/perf/file_header.h \
	lib/record/perf/pack.c lib/record/perf/pack.h \
	lib/record/perf/plan.c \
	lib/record/perf/records.h \
	lib/record/perf/rings.c \
	lib/record/perf/session.c lib/record/perf/session.h \
	lib/record/perf/session_report.c \
	lib/record/perf/store.c lib/record/perf/store.h \
	lib/record/perf/targets.c lib/record/perf/targets.h \
	lib/record/perf/tasks.c lib/record/perf/tasks.h \
	lib/record/perf/writer.c lib/record/perf/writer.h \
	lib/record/recorder.c lib/record/recorder.h \
	lib/record/remote/beneath.c lib/record/remote/beneath.h \
	lib/record/remote/bundle.c lib/record/remote/bundle.h \
	lib/record/remote/connect.c \
	lib/record/remote/depot.c \
	lib/record/remote/link.c lib/record/remote/link.h \
	lib/record/remote/output.c lib/record/remote/output.h \
	lib/record/remote/private.h \
	lib/record/remote/remote.c \
	lib/record/remote/uplink.c lib/record/remote/uplink.h \
	lib/record/remote/uplink_private.h \
	lib/record/remote/uplink_relay.c \
	lib/record/sysfs/crash_dump.c \
	lib/record/sysfs/hardware.c lib/record/sysfs/hardware.h \
	lib/record/sysfs/saved.c lib/record/sysfs/saved.h \
	lib/record/sysfs/snapshot_description.c \
	lib/record/sysfs/snapshot_folder.c lib/record/sysfs/snapshot_folder.h \
	lib/record/sysfs/sysfs.c lib/record/sysfs/sysfs.h

lib_libsystem_la_SOURCES = \
	lib/record/system.c lib/record/system.h \
	lib/record/system_cpus.c \
	lib/record/system_devices.c lib/record/system_devices.h

lib_libutil_la_SOURCES = \
	lib/util/array.c lib/util/array.h \
	lib/util/build_id.c lib/util/build_id.h \
	lib/util/bytes.h \
	lib/util/coresight.h \
	lib/util/error.c lib/util/error.h \
	lib/util/files.c lib/util/files.h \
	lib/util/kpti.c lib/util/kpti.h \
	lib/util/linux.h \
	lib/util/perf_format.h \
	lib/util/sink_watch.c lib/util/sink_watch.h \
	lib/util/sized.h \
	lib/util/sources.c lib/util/sources.h \
	lib/util/table.c lib/util/table.h \
	lib/util/text.c lib/util/text.h

libtracecs_la_SOURCES =
libtracecs_la_LIBADD = lib/libcore.la lib/librecord.la lib/libsystem.la
libtracecs_la_LDFLAGS = $(AM_LDFLAGS) -version-info 1:0:0 -no-undefined \
	-Wl,--version-script=$(srcdir)/lib/libtracecs.sym
EXTRA_libtracecs_la_DEPENDENCIES = lib/libtracecs.sym

pkgconfigdir = $(libdir)/pkgconfig

# The tools and the examples.

tools_libdecoding_a_CPPFLAGS = $(PUBLIC_CPPFLAGS)
tools_libdecoding_a_SOURCES = \
	tools/message.c tools/message.h \
	tools/meter.c tools/meter.h \
	tools/option_values.c tools/option_values.h \
	tools/options.c tools/options.h \
	tools/output.c tools/output.h \
	tools/tool.c tools/tool.h
cscov_CPPFLAGS = $(PUBLIC_CPPFLAGS)
cscov_SOURCES = tools/cscov.c tools/genhtml.c tools/genhtml.h \
	tools/page_folder.c tools/page_folder.h tools/source_links.c tools/source_links.h
cscov_LDADD = tools/libdecoding.a libtracecs.la
csdecode_CPPFLAGS = $(PUBLIC_CPPFLAGS)
csdecode_SOURCES = tools/csdecode.c
csdecode_LDADD = tools/libdecoding.a libtracecs.la
csreport_CPPFLAGS = $(PUBLIC_CPPFLAGS)
csreport_SOURCES = tools/csreport.c
csreport_LDADD = tools/libdecoding.a libtracecs.la

# All of csrecord is in this, so that the tests can link it with other kernels.
STATIC_FOLDER_CPPFLAGS = -DSTATIC_FOLDER='"$(pkglibexecdir)"'
tools_librecording_a_CPPFLAGS = $(PUBLIC_CPPFLAGS) $(STATIC_FOLDER_CPPFLAGS)
tools_librecording_a_SOURCES = \
	tools/csrecord.c \
	tools/message.c tools/message.h \
	tools/record_board.c \
	tools/record_here.c \
	tools/record_modes.h \
	tools/record_options.c tools/record_options.h \
	tools/record_remote.c
csrecord_SOURCES =
csrecord_LDADD = tools/librecording.a lib/librecord.la lib/libsystem.la lib/libutil.la

examples_fuzz_coverage_CPPFLAGS = $(PUBLIC_CPPFLAGS)
examples_fuzz_coverage_LDADD = libtracecs.la
examples_profile_self_CPPFLAGS = $(PUBLIC_CPPFLAGS)
examples_profile_self_LDADD = libtracecs.la
examples_trace_calls_CPPFLAGS = $(PUBLIC_CPPFLAGS)
examples_trace_calls_LDADD = libtracecs.la

# The manual.

man_MANS = man/csrecord.1
completed_tools = csrecord
if DECODER
man_MANS += man/cscov.1 man/csdecode.1 man/csreport.1 man/libtracecs.3
completed_tools += cscov csdecode csreport
nobase_doc_DATA = NEWS.md README.md $(manual_pages) $(example_sources)
endif
manual_pages = \
	docs/annotate.md docs/architecture.md docs/boards.md docs/building.md docs/calls.md \
	docs/ci.md docs/code.md docs/compilers.md docs/cortex-m.md docs/counts.md \
	docs/coverage.md docs/debian.md docs/decoding.md docs/dumps.md docs/hikey.md \
	docs/inputs.md docs/kernel.md docs/library.md docs/openwrt.md docs/parts.md docs/perf.md \
	docs/performance.md docs/profiles.md docs/recording.md docs/remote.md docs/report.png \
	docs/simulator.md docs/testing.md docs/timing.md docs/tools.md docs/troubleshooting.md \
	docs/viewers.md docs/yocto.md
example_sources = examples/fuzz_coverage.c examples/profile_self.c examples/trace_calls.c
EXTRA_DIST += completion man/cscov.1.in man/csdecode.1.in man/csrecord.1.in man/csreport.1.in \
	man/decoding.inc man/libtracecs.3.in

$(man_MANS): man/decoding.inc Makefile
	$(AM_V_GEN)$(MKDIR_P) man && \
	sed -e '/^@DECODING[@]$$/{r $(srcdir)/man/decoding.inc' -e 'd;}' \
		-e 's|@VERSION[@]|$(VERSION)|; s|@DOCDIR[@]|$(docdir)|' $(srcdir)/$@.in >$@
man/cscov.1: man/cscov.1.in
man/csdecode.1: man/csdecode.1.in
man/csrecord.1: man/csrecord.1.in
man/csreport.1: man/csreport.1.in
man/libtracecs.3: man/libtracecs.3.in

# bash-completion loads a file by the command's name, and the tools are packaged apart.
completiondir = $(datadir)/bash-completion/completions
install-data-local:
	$(MKDIR_P) '$(DESTDIR)$(completiondir)'
	for tool in $(completed_tools); do \
		$(INSTALL_DATA) $(srcdir)/completion/csreport '$(DESTDIR)$(completiondir)'/$$tool || exit; \
	done

# For boards.

systemdsystemunit_DATA = csrecord-boot.service
csrecord-boot.service: packaging/csrecord-boot.service.in Makefile
	$(AM_V_GEN)sed 's|@bindir[@]|$(bindir)|' $(srcdir)/packaging/csrecord-boot.service.in >$@

# What --remote pushes to a board that has no csrecord.
STATIC_ARCHS = aarch64
static_sources = $(tools_librecording_a_SOURCES) $(lib_librecord_la_SOURCES) \
	$(lib_libsystem_la_SOURCES) $(lib_libutil_la_SOURCES)

static: config.h
	@for arch in $(STATIC_ARCHS); do \
		STATIC_CC='$(STATIC_CC)' $(srcdir)/packaging/build-static $$arch -std=c11 \
			$(WARNING_CFLAGS) $(PUBLIC_CPPFLAGS) -I$(srcdir)/lib $(STATIC_FOLDER_CPPFLAGS) \
			$$(printf '$(srcdir)/%s\n' $(static_sources) | grep '\.c$$') || exit; \
	done

install-static: static
	$(MKDIR_P) '$(DESTDIR)$(pkglibexecdir)'
	for arch in $(STATIC_ARCHS); do \
		$(INSTALL_SCRIPT) csrecord-$$arch '$(DESTDIR)$(pkglibexecdir)' || exit; \
	done

uninstall-local:
	rm -f '$(DESTDIR)$(pkglibexecdir)'/csrecord-*
	for tool in $(completed_tools); do rm -f '$(DESTDIR)$(completiondir)'/$$tool; done

CLEANFILES = csrecord-* $(man_MANS)
EXTRA_DIST += packaging

# Tests. "make check TESTS='tests/cli/errors.sh'" runs some of them.

tests_tracesim_CPPFLAGS = $(tests_libsim_a_CPPFLAGS)
tests_tracesim_SOURCES = tests/sim/main.c
tests_tracesim_LDADD = tests/libsim.a $(ELF_LIBS)
tests_libsim_a_CPPFLAGS = -include config.h $(ELF_CFLAGS)
tests_libsim_a_SOURCES = \
	tests/sim/block_sizes.c tests/sim/block_sizes.h \
	tests/sim/classify.c tests/sim/classify.h \
	tests/sim/encoder.c tests/sim/encoder.h \
	tests/sim/flow.c tests/sim/flow.h \
	tests/sim/formatter.c tests/sim/formatter.h \
	tests/sim/linux_run.c tests/sim/linux_run.h \
	tests/sim/log.c tests/sim/log.h \
	tests/sim/mappings.c tests/sim/mappings.h \
	tests/sim/options.c tests/sim/options.h \
	tests/sim/packet.c tests/sim/packet.h \
	tests/sim/perf_bytes.c tests/sim/perf_bytes.h \
	tests/sim/perf_data.c tests/sim/perf_data.h \
	tests/sim/perf_file.c tests/sim/perf_file.h \
	tests/sim/perf_kernel.c tests/sim/perf_kernel.h \
	tests/sim/perf_truth.c tests/sim/perf_truth.h \
	tests/sim/program.c tests/sim/program.h \
	tests/sim/qemu.c tests/sim/qemu.h \
	tests/sim/recording.c tests/sim/recording.h \
	tests/sim/schedule.c tests/sim/schedule.h \
	tests/sim/sink.c tests/sim/sink.h \
	tests/sim/snapshot.c tests/sim/snapshot.h \
	tests/sim/step.h \
	tests/sim/stream.c tests/sim/stream.h \
	tests/sim/support.c tests/sim/support.h \
	tests/sim/translations.c tests/sim/translations.h \
	tests/sim/unit.c tests/sim/unit.h \
	tests/sim/words.c tests/sim/words.h \
	tests/sim/workload.c tests/sim/workload.h

# Debian's kernels under QEMU, for tests/linux/run.
EXTRA_DIST += tests/linux/boot tests/linux/checks tests/linux/fetch tests/linux/helpers.sh \
	tests/linux/init.c tests/linux/run
tests_linuxrun_CPPFLAGS = $(tests_libsim_a_CPPFLAGS)
tests_linuxrun_SOURCES = tests/linux/gdb_client.c tests/linux/gdb_client.h tests/linux/linuxrun.c
tests_linuxrun_LDADD = $(tests_tracesim_LDADD)
tests_linuxcalls_CPPFLAGS = $(tests_libsim_a_CPPFLAGS)
tests_linuxcalls_SOURCES = tests/linux/linuxcalls.c
tests_linuxcalls_LDADD = $(tests_tracesim_LDADD)
tests_linuxjudge_CPPFLAGS = $(tests_libsim_a_CPPFLAGS)
tests_linuxjudge_SOURCES = tests/linux/linuxjudge.c
tests_linuxjudge_LDADD = $(tests_tracesim_LDADD)

# The HiKeys' CoreSight hardware as a QEMU plugin, for tests/virtual-board/run. With -rpath, libtool
# makes a shared object of it, though it is never installed.
EXTRA_DIST += tests/arm64_packages.sh tests/virtual-board/board.dts tests/virtual-board/boot \
	tests/virtual-board/checks tests/virtual-board/fetch tests/virtual-board/helpers.sh \
	tests/virtual-board/init tests/virtual-board/run
EXTRA_LTLIBRARIES = tests/board_model.la
CLEANFILES += $(EXTRA_LTLIBRARIES)
tests_board_model_la_CPPFLAGS = $(tests_libsim_a_CPPFLAGS)
tests_board_model_la_LDFLAGS = -module -avoid-version -rpath $(abs_builddir) \
	-export-symbols-regex '^qemu_plugin_' -pthread
tests_board_model_la_SOURCES = \
	tests/sim/classify.c tests/sim/encoder.c tests/sim/formatter.c tests/sim/packet.c \
	tests/sim/stream.c tests/sim/support.c \
	tests/virtual-board/model/block.h \
	tests/virtual-board/model/cpu.c tests/virtual-board/model/cpu.h \
	tests/virtual-board/model/devices.c tests/virtual-board/model/devices.h \
	tests/virtual-board/model/etm.c tests/virtual-board/model/etm.h \
	tests/virtual-board/model/plugin.c \
	tests/virtual-board/model/qemu_api.h \
	tests/virtual-board/model/tmc.c tests/virtual-board/model/tmc.h \
	tests/virtual-board/model/truth.c tests/virtual-board/model/truth.h

# csrecord on a fake kernel, and on the real one with a dummy event in place of the trace.
tests_libkernel_a_SOURCES = \
	tests/kernel/cache.c \
	tests/kernel/devices.c \
	tests/kernel/events.c \
	tests/kernel/hardware.c \
	tests/kernel/kernel.h \
	tests/kernel/machine.c \
	tests/kernel/system.c
fake_kernel = lib/librecord.la tests/libkernel.a tests/libsim.a $(ELF_LIBS)

tests_csrecord_fake_SOURCES =
tests_csrecord_fake_LDADD = tools/librecording.a $(fake_kernel) lib/libutil.la

tests_profile_self_fake_SOURCES = examples/profile_self.c tests/kernel/self.c
tests_profile_self_fake_LDADD = $(fake_kernel) lib/libcore.la
tests_profile_self_fake_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=getpid \
	-Wl,--wrap=tcs_recorder_stop -Wl,--wrap=tcs_capture_add_path

tests_csrecord_dummy_SOURCES = tests/kernel/dummy.c
tests_csrecord_dummy_LDADD = $(csrecord_LDADD)
tests_csrecord_dummy_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=tcsi_sys_root \
	-Wl,--wrap=tcsi_sys_event_open -Wl,--wrap=tcsi_sys_event_map \
	-Wl,--wrap=tcsi_sys_event_control

# Each is made from its NAME.c, and linked with LDADD.
LDADD = tests/libsupport.a tests/libsim.a lib/libcore.la $(CHECK_LIBS)
unit_tests = \
	tests/cases/test_cases \
	tests/unit/test_code_watch \
	tests/unit/test_context_filter \
	tests/unit/test_coverage \
	tests/unit/test_damage \
	tests/unit/test_decoder \
	tests/unit/test_deformat \
	tests/unit/test_engines \
	tests/unit/test_finder_kernel \
	tests/unit/test_finder_programs \
	tests/unit/test_framing \
	tests/unit/test_hand_over \
	tests/unit/test_image_disassembler \
	tests/unit/test_image_files \
	tests/unit/test_image_functions \
	tests/unit/test_image_inlines \
	tests/unit/test_image_lines \
	tests/unit/test_long_traces \
	tests/unit/test_meter \
	tests/unit/test_patches \
	tests/unit/test_perf_processes \
	tests/unit/test_perf_trace \
	tests/unit/test_properties \
	tests/unit/test_recorder \
	tests/unit/test_recount \
	tests/unit/test_reset_ids \
	tests/unit/test_shared_sink \
	tests/unit/test_source_map \
	tests/unit/test_system_calls \
	tests/unit/test_threads \
	tests/unit/test_timing
tests_unit_test_code_watch_LDADD = lib/librecord.la $(LDADD)
tests_unit_test_context_filter_LDADD = lib/librecord.la $(LDADD)
tests_unit_test_meter_LDADD = tools/libdecoding.a $(LDADD)
tests_unit_test_recorder_LDADD = lib/librecord.la lib/libsystem.la $(LDADD)
tests_unit_test_recount_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc

tests_libsupport_a_SOURCES = \
	tests/cases/assembly.c tests/cases/assembly.h \
	tests/cases/case_file.c tests/cases/case_file.h \
	tests/cases/event_words.c tests/cases/event_words.h \
	tests/cases/passes.c tests/cases/passes.h \
	tests/cases/stack_words.c tests/cases/stack_words.h \
	tests/cases/trace_text.c tests/cases/trace_text.h \
	tests/images/finding.c tests/images/finding.h \
	tests/images/workshop.c tests/images/workshop.h \
	tests/unit/decoding.c tests/unit/decoding.h \
	tests/unit/framings.c tests/unit/framings.h \
	tests/unit/perf_builder.c tests/unit/perf_builder.h \
	tests/unit/suite.c tests/unit/suite.h
EXTRA_DIST += tests/cases/README.md $(srcdir)/tests/cases/*.case

# Fuzz targets. Without libFuzzer, which scripts/fuzz asks for, they replay files.
fuzz_targets = tests/fuzz/counts \
	tests/fuzz/dump tests/fuzz/engines tests/fuzz/image tests/fuzz/perf tests/fuzz/snapshot
fuzz_libraries = tests/fuzz/libfuzz.a lib/libcore.la $(FUZZ_ENGINE)
tests_fuzz_libfuzz_a_SOURCES = tests/fuzz/fuzz.c tests/fuzz/fuzz.h
if !HAVE_FUZZ_ENGINE
tests_fuzz_libfuzz_a_SOURCES += tests/fuzz/replay.c
endif
tests_fuzz_counts_LDADD = $(fuzz_libraries)
tests_fuzz_dump_LDADD = $(fuzz_libraries)
tests_fuzz_engines_LDADD = $(fuzz_libraries)
tests_fuzz_image_LDADD = $(fuzz_libraries)
tests_fuzz_perf_LDADD = $(fuzz_libraries)
tests_fuzz_snapshot_LDADD = $(fuzz_libraries)
EXTRA_DIST += tests/fuzz/found tests/fuzz/replay.sh tests/fuzz/seed

# The slowest come first, to keep all cores busy.
cli_tests = \
	tests/cli/perf.sh \
	tests/cli/loads.sh \
	tests/cli/snapshots.sh \
	tests/cli/registers_hardware.sh \
	tests/cli/registers.sh \
	tests/cli/calls.sh \
	tests/cli/coverage_gcov.sh \
	tests/cli/record.sh \
	tests/cli/coverage.sh \
	tests/cli/coverage_gate.sh \
	tests/cli/coverage_pages.sh \
	tests/cli/overwrite.sh \
	tests/cli/record_backups.sh \
	tests/cli/checks_fail.sh \
	tests/cli/coverage_code.sh \
	tests/cli/simulated.sh \
	tests/cli/rings_hardware.sh \
	tests/cli/saved.sh \
	tests/cli/remote.sh \
	tests/cli/completeness.sh \
	tests/cli/configure.sh \
	tests/cli/annotate.sh \
	tests/cli/api.sh \
	tests/cli/call_gaps.sh \
	tests/cli/check.sh \
	tests/cli/compilers.sh \
	tests/cli/consumers.sh \
	tests/cli/diff.sh \
	tests/cli/dumps.sh \
	tests/cli/errors.sh \
	tests/cli/examples.sh \
	tests/cli/farm.sh \
	tests/cli/fixtures.sh \
	tests/cli/archives.sh \
	tests/cli/file_forms.sh \
	tests/cli/formats.sh \
	tests/cli/hardware.sh \
	tests/cli/html.sh \
	tests/cli/html_browser.sh \
	tests/cli/latency.sh \
	tests/cli/loads_real.sh \
	tests/cli/manual.sh \
	tests/cli/many_inputs.sh \
	tests/cli/manual_commands.sh \
	tests/cli/packets.sh \
	tests/cli/parts.sh \
	tests/cli/patches.sh \
	tests/cli/perf_code.sh \
	tests/cli/pprof.sh \
	tests/cli/record_errors.sh \
	tests/cli/record_side_band.sh \
	tests/cli/remote_frames.sh \
	tests/cli/remote_trace.sh \
	tests/cli/simpleperf.sh \
	tests/cli/simpleperf_ranges.sh \
	tests/cli/snapshot_files.sh \
	tests/cli/stored.sh \
	tests/cli/symbols.sh \
	tests/cli/sysfs.sh \
	tests/cli/timeline.sh \
	tests/cli/viewers.sh \
	tests/cli/wrong_code.sh

if DECODER
TESTS = $(cli_tests)
if HAVE_CHECK
check_LIBRARIES += tests/libsupport.a tests/fuzz/libfuzz.a
check_PROGRAMS += $(unit_tests) $(fuzz_targets)
TESTS += $(unit_tests) tests/fuzz/replay.sh
else
check_DATA = check-is-missing
endif
else
check_DATA = decoder-is-missing
endif

decoder-is-missing:
	@echo "The tests decode what is recorded: configure without --disable-decoder" >&2; exit 1

check-is-missing:
	@echo "Check is missing: install the package check, then run configure again" >&2; exit 1

TEST_EXTENSIONS = .sh
# A shell cannot undo it if signals are ignored, as under nohup.
SH_LOG_COMPILER = env --default-signal $(SHELL)
# Sanitizers exit with 1 by default, which is also what the tools give for bad input.
AM_TESTS_ENVIRONMENT = \
	export ASAN_OPTIONS=exitcode=99 UBSAN_OPTIONS=exitcode=99:print_stacktrace=1; \
	export LSAN_OPTIONS='print_suppressions=0:suppressions=$(abs_top_srcdir)/tests/cli/leaks.supp'; \
	export top_srcdir='$(abs_top_srcdir)' top_builddir='$(abs_top_builddir)'; \
	export TRACESIM="$${TRACESIM-$(abs_top_builddir)/tests/tracesim$(EXEEXT)}"; \
	export TRACECS_CAPTURES="$${TRACECS_CAPTURES-$(abs_top_srcdir)/../shared/captures}"; \
	export CC='$(CC)';

# Not whole folders that are also built in: their objects would be distributed too.
EXTRA_DIST += $(srcdir)/tests/images/*.S $(srcdir)/tests/images/*.c $(srcdir)/tests/images/*.cc
EXTRA_DIST += tests/images/inlined.h tests/images/kernel.lds tests/boards tests/coverage
EXTRA_DIST += $(cli_tests) tests/programs tests/sim/compare-lister
EXTRA_DIST += tests/cli/cc1_image.sh tests/cli/helpers.sh tests/cli/installed.sh tests/cli/leaks.supp
EXTRA_DIST += tests/cli/html_driver.js tests/cli/html_helpers.sh tests/cli/machine_code.sh
EXTRA_DIST += tests/cli/perf_writer.sh tests/cli/pprof_helpers.sh tests/cli/record_helpers.sh
EXTRA_DIST += tests/cli/remote_board.sh tests/cli/ssh_client.sh

installcheck-local:
	$(AM_TESTS_ENVIRONMENT) bindir='$(bindir)' libdir='$(libdir)' \
		$(SHELL) $(srcdir)/tests/cli/installed.sh

fixtures: tests/tracesim$(EXEEXT)
	TRACESIM=tests/tracesim$(EXEEXT) $(srcdir)/fixtures/regenerate

# Built with the tests so that it stays sound, but timed only here.
bench_programs = bench/events bench/measure bench/opencsd_alone
bench_events_SOURCES = bench/events.c bench/input.h
bench_events_LDADD = libtracecs.la
bench_measure_LDADD =
bench_opencsd_alone_SOURCES = bench/input.h bench/opencsd_alone.c
bench_opencsd_alone_LDADD = lib/libcore.la
EXTRA_DIST += bench/inputs.sh bench/kernel bench/rows.sh bench/run bench/timing.sh

bench: $(bench_programs) csdecode$(EXEEXT) csreport$(EXEEXT) tests/tracesim$(EXEEXT)
	@CC='$(CC)' CFLAGS='$(CFLAGS)' $(srcdir)/bench/run '$(abs_top_srcdir)' '$(abs_top_builddir)'

clean-local:
	rm -rf bench/inputs

.PHONY: bench check-is-missing decoder-is-missing fixtures install-static static
