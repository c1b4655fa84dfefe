ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -include config.h -I$(srcdir)/include
AM_CFLAGS = -std=c11 $(WARNING_CFLAGS) $(SANITIZER_FLAGS)
AM_LDFLAGS = $(SANITIZER_FLAGS)
PRIVATE_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/lib \
	$(OPENCSD_CFLAGS) $(ELF_CFLAGS) $(DW_CFLAGS) $(CAPSTONE_CFLAGS) $(INIH_CFLAGS) \
	$(LZMA_CFLAGS) $(ZLIB_CFLAGS) $(ZSTD_CFLAGS)

EXTRA_DIST = LICENSE README.md autogen.sh debian docs scripts
# Not the folder itself: that is also the name of the target that makes them again.
EXTRA_DIST += $(srcdir)/fixtures/*
EXTRA_DIST += lib/libtracecs.abi lib/libtracecs.constants lib/libtracecs.sym

# What is built. "configure --disable-decoder" leaves only csrecord.

bin_PROGRAMS = csrecord
check_LTLIBRARIES =
check_PROGRAMS =
noinst_LTLIBRARIES = lib/librecord.la lib/libsystem.la lib/libutil.la
noinst_PROGRAMS =
if DECODER
bin_PROGRAMS += cscov csdecode csreport
check_LTLIBRARIES += tests/libkernel.la
check_PROGRAMS += $(bench_programs) tests/csrecord-dummy tests/csrecord-fake \
	tests/profile-self-fake tests/tracesim
include_HEADERS = include/tracecs.h
lib_LTLIBRARIES = libtracecs.la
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

lib_libcore_la_CPPFLAGS = $(PRIVATE_CPPFLAGS)
lib_libcore_la_CFLAGS = $(AM_CFLAGS) -fno-semantic-interposition
lib_libcore_la_LIBADD = $(OPENCSD_LIBS) $(DW_LIBS) $(ELF_LIBS) $(CAPSTONE_LIBS) $(INIH_LIBS) \
	$(LZMA_LIBS) $(ZLIB_LIBS) $(ZSTD_LIBS) -lstdc++
lib_libcore_la_SOURCES = \
	lib/analysis/annotation.c lib/analysis/annotation.h \
	lib/analysis/annotator.c lib/analysis/annotator.h \
	lib/analysis/call_edges.c \
	lib/analysis/call_graph.c lib/analysis/call_graph.h \
	lib/analysis/call_tree.c lib/analysis/call_tree.h \
	lib/analysis/diff.c lib/analysis/diff.h \
	lib/analysis/edges.c lib/analysis/edges.h \
	lib/analysis/histogram.c lib/analysis/histogram.h \
	lib/analysis/idioms.c lib/analysis/idioms.h \
	lib/analysis/latency.c lib/analysis/latency.h \
	lib/analysis/latency_rows.c \
	lib/analysis/objects.c lib/analysis/objects.h \
	lib/analysis/pace.c lib/analysis/pace.h \
	lib/analysis/pieces.c lib/analysis/pieces.h \
	lib/analysis/profile.c lib/analysis/profile.h \
	lib/analysis/routines.c lib/analysis/routines.h \
	lib/analysis/slices.c lib/analysis/slices.h \
	lib/analysis/spans.c lib/analysis/spans.h \
	lib/analysis/stack_branches.c \
	lib/analysis/stack_machine.h \
	lib/analysis/stack_pauses.c \
	lib/analysis/stacks.c lib/analysis/stacks.h \
	lib/analysis/stopwatch.c lib/analysis/stopwatch.h \
	lib/analysis/summary.c lib/analysis/summary.h \
	lib/analysis/syscall_names.c \
	lib/analysis/syscalls.c lib/analysis/syscalls.h \
	lib/analysis/timeline.c lib/analysis/timeline.h \
	lib/coverage/binaries.c lib/coverage/binaries.h \
	lib/coverage/body.c lib/coverage/body.h \
	lib/coverage/builder.c lib/coverage/builder.h \
	lib/coverage/coverage.c \
	lib/coverage/evidence.c \
	lib/coverage/inlined.c \
	lib/coverage/model.c lib/coverage/model.h \
	lib/coverage/optimisation.c \
	lib/coverage/roles.c \
	lib/coverage/scope.c \
	lib/coverage/visits.c lib/coverage/visits.h \
	lib/decode/block_engine.c lib/decode/block_engine.h \
	lib/decode/block_run.c \
	lib/decode/blocks.c lib/decode/blocks.h \
	lib/decode/check.c lib/decode/check.h \
	lib/decode/clock.c lib/decode/clock.h \
	lib/decode/code.c lib/decode/code.h \
	lib/decode/context.c lib/decode/context.h \
	lib/decode/counters.c lib/decode/counters.h \
	lib/decode/cut_point.c lib/decode/cut_point.h \
	lib/decode/decoder.c lib/decode/decoder.h \
	lib/decode/diagnosis.c lib/decode/diagnosis.h \
	lib/decode/dump.c lib/decode/dump.h \
	lib/decode/etm4_packet.c lib/decode/etm4_packet.h \
	lib/decode/etm4_quick.c lib/decode/etm4_quick.h \
	lib/decode/feed.c lib/decode/feed.h \
	lib/decode/findings.c lib/decode/findings.h \
	lib/decode/framing.c lib/decode/framing.h \
	lib/decode/framing_score.c lib/decode/framing_score.h \
	lib/decode/inferred.c lib/decode/inferred.h \
	lib/decode/landing.c lib/decode/landing.h \
	lib/decode/leg.c lib/decode/leg.h \
	lib/decode/load_sample.c lib/decode/load_sample.h \
	lib/decode/load_search.c lib/decode/load_search.h \
	lib/decode/load_walk.c lib/decode/load_walk.h \
	lib/decode/loads.c lib/decode/loads.h \
	lib/decode/merge.c lib/decode/merge.h \
	lib/decode/missing.c lib/decode/missing.h \
	lib/decode/names.c lib/decode/names.h \
	lib/decode/opencsd.c lib/decode/opencsd.h \
	lib/decode/opencsd_code.c lib/decode/opencsd_code.h \
	lib/decode/opencsd_engine.c lib/decode/opencsd_engine.h \
	lib/decode/opencsd_packets.c \
	lib/decode/opencsd_tree.c lib/decode/opencsd_tree.h \
	lib/decode/packets.c lib/decode/packets.h \
	lib/decode/part.c lib/decode/part.h \
	lib/decode/part_bounds.c \
	lib/decode/progress.h \
	lib/decode/recount.c lib/decode/recount.h \
	lib/decode/register_depth.c lib/decode/register_depth.h \
	lib/decode/register_packets.c \
	lib/decode/register_report.c \
	lib/decode/register_sample.c lib/decode/register_sample.h \
	lib/decode/register_traits.c lib/decode/register_traits.h \
	lib/decode/register_trial.c \
	lib/decode/registers.h \
	lib/decode/relay.c lib/decode/relay.h \
	lib/decode/restore.c lib/decode/restore.h \
	lib/decode/run.c lib/decode/run.h \
	lib/decode/seam.c lib/decode/seam.h \
	lib/decode/selection.c lib/decode/selection.h \
	lib/decode/sink.c lib/decode/sink.h \
	lib/decode/skip.c lib/decode/skip.h \
	lib/decode/source.h \
	lib/decode/speculation.c lib/decode/speculation.h \
	lib/decode/stages.c lib/decode/stages.h \
	lib/decode/survey.c lib/decode/survey.h \
	lib/decode/sync.c lib/decode/sync.h \
	lib/decode/tally.c lib/decode/tally.h \
	lib/decode/track.c lib/decode/track.h \
	lib/decode/verify.c lib/decode/verify.h \
	lib/decode/walk.c lib/decode/walk.h \
	lib/decode/workers.c lib/decode/workers.h \
	lib/export/annotate.c \
	lib/export/annotation_text.c lib/export/annotation_text.h \
	lib/export/autofdo.c \
	lib/export/bolt.c \
	lib/export/branch_list.c \
	lib/export/call_graph_text.c \
	lib/export/call_list.c \
	lib/export/callgrind.c \
	lib/export/callgrind_model.c lib/export/callgrind_model.h \
	lib/export/cobertura.c \
	lib/export/coverage_formats.h \
	lib/export/coverage_json.c \
	lib/export/coverage_listing.c \
	lib/export/coverage_text.c \
	lib/export/coverage_write.c \
	lib/export/diff_text.c \
	lib/export/event_text.c lib/export/event_text.h \
	lib/export/event_walk.c \
	lib/export/folded.c \
	lib/export/formats.h \
	lib/export/html.c lib/export/html.h \
	lib/export/html_graph.c \
	lib/export/html_listings.c \
	lib/export/html_timeline.c \
	lib/export/latency_text.c \
	lib/export/lcov.c \
	lib/export/listing.c \
	lib/export/packet_list.c \
	lib/export/pprof.c \
	lib/export/pprof_tables.c lib/export/pprof_tables.h \
	lib/export/profile_text.c \
	lib/export/protobuf.c lib/export/protobuf.h \
	lib/export/range_list.c \
	lib/export/save.c \
	lib/export/summary_text.c \
	lib/export/timeline_json.c \
	lib/export/write.c \
	lib/export/writer.c lib/export/writer.h \
	lib/frame/deformat.c lib/frame/deformat.h \
	lib/frame/frame.c lib/frame/frame.h \
	lib/frame/index.c lib/frame/index.h \
	lib/frame/stream.c lib/frame/stream.h \
	lib/image/attributes.c lib/image/attributes.h \
	lib/image/build_id.c lib/image/build_id.h \
	lib/image/claims.h \
	lib/image/code_marks.c lib/image/code_marks.h \
	lib/image/constants.c lib/image/constants.h \
	lib/image/debug_file.c \
	lib/image/debuginfod.c lib/image/debuginfod.h \
	lib/image/disassembler.h \
	lib/image/elf_file.c lib/image/elf_file.h \
	lib/image/elf_layout.c \
	lib/image/elf_tables.c lib/image/elf_tables.h \
	lib/image/file_map.c lib/image/file_map.h \
	lib/image/finder.c lib/image/finder.h \
	lib/image/finder_private.h \
	lib/image/functions.c \
	lib/image/guess.c lib/image/guess.h \
	lib/image/identity.c lib/image/identity.h \
	lib/image/image.c lib/image/image.h \
	lib/image/image_private.h \
	lib/image/inlines.c lib/image/inlines.h \
	lib/image/isa.c lib/image/isa.h \
	lib/image/jit.c \
	lib/image/kallsyms.c lib/image/kallsyms.h \
	lib/image/kcore.c lib/image/kcore.h \
	lib/image/kernel.c lib/image/kernel.h \
	lib/image/line_program.c lib/image/line_program.h \
	lib/image/lines.c \
	lib/image/match.c \
	lib/image/module.c lib/image/module.h \
	lib/image/module_layout.c \
	lib/image/module_link.c \
	lib/image/namesakes.c lib/image/namesakes.h \
	lib/image/newer_instructions.c lib/image/newer_instructions.h \
	lib/image/outline.c lib/image/outline.h \
	lib/image/paths.c lib/image/paths.h \
	lib/image/place.c \
	lib/image/plt.c \
	lib/image/search.c lib/image/search.h \
	lib/image/search_result.c \
	lib/image/source_map.c lib/image/source_map.h \
	lib/image/source_rows.h \
	lib/image/source_text.c lib/image/source_text.h \
	lib/image/space.c lib/image/space.h \
	lib/image/symbols.c \
	lib/image/symdir.c lib/image/symdir.h \
	lib/image/tiling.c \
	lib/image/units.h \
	lib/image/unpack.c lib/image/unpack.h \
	lib/image/unwind.c \
	lib/input/blob.c lib/input/blob.h \
	lib/input/capture.c lib/input/capture.h \
	lib/input/config.c lib/input/config.h \
	lib/input/foreign.c lib/input/foreign.h \
	lib/input/given_code.c \
	lib/input/ini_file.c lib/input/ini_file.h \
	lib/input/perf.h \
	lib/input/perf_buffers.c \
	lib/input/perf_file.h \
	lib/input/perf_header.c \
	lib/input/perf_maps.c \
	lib/input/perf_pieces.c \
	lib/input/perf_read.c \
	lib/input/perf_records.c \
	lib/input/perf_stream.c \
	lib/input/perf_times.c \
	lib/input/perf_units.c \
	lib/input/recording.c lib/input/recording.h \
	lib/input/recording_absences.c \
	lib/input/recording_epochs.c \
	lib/input/recording_private.h \
	lib/input/recording_replay.c \
	lib/input/recording_turns.c \
	lib/input/saved.c lib/input/saved.h \
	lib/input/snapshot.c lib/input/snapshot.h \
	lib/input/snapshot_device.c lib/input/snapshot_device.h \
	lib/input/text_dump.c lib/input/text_dump.h \
	lib/input/text_line.c lib/input/text_line.h \
	lib/util/amount.c \
	lib/util/array.c lib/util/array.h \
	lib/util/bytes.h \
	lib/util/error.c lib/util/error.h \
	lib/util/notes.c lib/util/notes.h \
	lib/util/perf_format.h \
	lib/util/sized.h \
	lib/util/table.c lib/util/table.h \
	lib/util/threads.c lib/util/threads.h

if CAPSTONE
lib_libcore_la_SOURCES += lib/image/disassembler.c
else
lib_libcore_la_SOURCES += lib/image/no_disassembler.c
endif

nodist_lib_libcore_la_SOURCES = lib/export/html_page.c

# The HTML report's page, in the order that embed takes its files.
page_files = \
	$(srcdir)/lib/export/page/page.html \
	$(srcdir)/lib/export/page/page.css \
	$(srcdir)/lib/export/page/common.js \
	$(srcdir)/lib/export/page/chart.js \
	$(srcdir)/lib/export/page/health.js \
	$(srcdir)/lib/export/page/flame.js \
	$(srcdir)/lib/export/page/timeline.js \
	$(srcdir)/lib/export/page/listing.js \
	$(srcdir)/lib/export/page/functions.js \
	$(srcdir)/lib/export/page/main.js
EXTRA_DIST += lib/export/page
MOSTLYCLEANFILES = lib/export/html_page.c

lib/export/html_page.c: $(srcdir)/lib/export/page/embed $(page_files)
	$(AM_V_GEN)$(MKDIR_P) lib/export && \
	$(SHELL) $(srcdir)/lib/export/page/embed $(page_files) >$@.new && mv $@.new $@

# Capture needs only libc. Its calls into the kernel are apart, for tests to replace.

RECORD_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/lib

lib_librecord_la_CPPFLAGS = $(RECORD_CPPFLAGS)
lib_librecord_la_SOURCES = \
	lib/record/beneath.c lib/record/beneath.h \
	lib/record/binary.c lib/record/binary.h \
	lib/record/board.c lib/record/board.h \
	lib/record/board_explain.c \
	lib/record/board_files.c lib/record/board_files.h \
	lib/record/board_idle.c \
	lib/record/board_names.c lib/record/board_names.h \
	lib/record/board_setup.c \
	lib/record/bundle.c lib/record/bundle.h \
	lib/record/bundle_depot.c \
	lib/record/check.h lib/record/check_run.c \
	lib/record/check_json.c \
	lib/record/check_text.c \
	lib/record/command.c lib/record/command.h \
	lib/record/control.c \
	lib/record/crash_dump.c \
	lib/record/events.c lib/record/events.h \
	lib/record/file_header.c lib/record/file_header.h \
	lib/record/filter.c lib/record/filter.h \
	lib/record/kcore_copy.c \
	lib/record/kernel_code.c lib/record/kernel_code.h \
	lib/record/mapped.c lib/record/mapped.h \
	lib/record/notify.c lib/record/notify.h \
	lib/record/obstacles.c lib/record/obstacles.h \
	lib/record/obstacles_drivers.c \
	lib/record/obstacles_hardware.c \
	lib/record/obstacles_system.c \
	lib/record/output.c lib/record/output.h \
	lib/record/pack.c lib/record/pack.h \
	lib/record/perf_abi.h \
	lib/record/perf_writer.c lib/record/perf_writer.h \
	lib/record/recorder.c lib/record/recorder.h \
	lib/record/records.h \
	lib/record/remote.c \
	lib/record/remote_connect.c \
	lib/record/remote_link.c lib/record/remote_link.h \
	lib/record/remote_output.c lib/record/remote_output.h \
	lib/record/remote_private.h \
	lib/record/rings.c \
	lib/record/session.c lib/record/session.h \
	lib/record/session_report.c \
	lib/record/snapshot_description.c \
	lib/record/snapshot_folder.c lib/record/snapshot_folder.h \
	lib/record/store.c lib/record/store.h \
	lib/record/sysfs.c lib/record/sysfs.h \
	lib/record/sysfs_hardware.c lib/record/sysfs_hardware.h \
	lib/record/sysfs_saved.c lib/record/sysfs_saved.h \
	lib/record/tasks.c lib/record/tasks.h \
	lib/record/uplink.c lib/record/uplink.h \
	lib/record/uplink_private.h \
	lib/record/uplink_relay.c

lib_libsystem_la_CPPFLAGS = $(RECORD_CPPFLAGS)
lib_libsystem_la_SOURCES = \
	lib/record/system.c lib/record/system.h \
	lib/record/system_devices.c lib/record/system_devices.h

lib_libutil_la_CPPFLAGS = $(RECORD_CPPFLAGS)
lib_libutil_la_SOURCES = \
	lib/image/build_id.c \
	lib/util/array.c \
	lib/util/error.c \
	lib/util/table.c

libtracecs_la_SOURCES =
libtracecs_la_LIBADD = lib/libcore.la lib/librecord.la lib/libsystem.la
libtracecs_la_LDFLAGS = $(AM_LDFLAGS) -version-info 1:0:0 -no-undefined \
	-Wl,--version-script=$(srcdir)/lib/libtracecs.sym
EXTRA_libtracecs_la_DEPENDENCIES = lib/libtracecs.sym

pkgconfigdir = $(libdir)/pkgconfig

# The tools and the examples see only the public headers.

tool_sources = \
	tools/message.c tools/message.h \
	tools/meter.c tools/meter.h \
	tools/option_values.c tools/option_values.h \
	tools/options.c tools/options.h \
	tools/output.c tools/output.h \
	tools/tool.c tools/tool.h
cscov_SOURCES = tools/cscov.c tools/genhtml.c tools/genhtml.h $(tool_sources)
cscov_LDADD = libtracecs.la
csdecode_SOURCES = tools/csdecode.c $(tool_sources)
csdecode_LDADD = libtracecs.la
csreport_SOURCES = tools/csreport.c $(tool_sources)
csreport_LDADD = libtracecs.la

examples_fuzz_coverage_LDADD = libtracecs.la
examples_profile_self_LDADD = libtracecs.la
examples_trace_calls_LDADD = libtracecs.la

STATIC_FOLDER_CPPFLAGS = -DSTATIC_FOLDER='"$(pkglibexecdir)"'
csrecord_CPPFLAGS = $(AM_CPPFLAGS) $(STATIC_FOLDER_CPPFLAGS)
csrecord_SOURCES = \
	tools/csrecord.c \
	tools/message.c tools/message.h \
	tools/record_board.c \
	tools/record_here.c \
	tools/record_modes.h \
	tools/record_options.c tools/record_options.h \
	tools/remote.c tools/remote.h
csrecord_LDADD = lib/librecord.la lib/libsystem.la lib/libutil.la

# The manual.

man_MANS = man/csrecord.1
completed_tools = csrecord
if DECODER
man_MANS += man/cscov.1 man/csdecode.1 man/csreport.1 man/libtracecs.3
completed_tools += cscov csdecode csreport
nobase_doc_DATA = README.md $(manual_pages) $(example_sources)
endif
manual_pages = \
	docs/annotate.md docs/architecture.md docs/boards.md docs/building.md docs/calls.md \
	docs/ci.md docs/code.md docs/compilers.md docs/cortex-m.md docs/counts.md \
	docs/coverage.md docs/debian.md docs/decoding.md docs/dumps.md docs/hikey.md \
	docs/inputs.md docs/library.md docs/openwrt.md docs/parts.md docs/perf.md \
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
static_sources = $(csrecord_SOURCES) $(lib_librecord_la_SOURCES) $(lib_libsystem_la_SOURCES) \
	$(lib_libutil_la_SOURCES)

static: config.h
	@for arch in $(STATIC_ARCHS); do \
		STATIC_CC='$(STATIC_CC)' $(srcdir)/packaging/build-static $$arch -std=c11 \
			$(WARNING_CFLAGS) $(RECORD_CPPFLAGS) $(STATIC_FOLDER_CPPFLAGS) \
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

tests_tracesim_CPPFLAGS = -include config.h $(ELF_CFLAGS)
tests_tracesim_LDADD = $(ELF_LIBS)
tests_tracesim_SOURCES = \
	tests/sim/block_sizes.c tests/sim/block_sizes.h \
	tests/sim/classify.c tests/sim/classify.h \
	tests/sim/encoder.c tests/sim/encoder.h \
	tests/sim/flow.c tests/sim/flow.h \
	tests/sim/formatter.c tests/sim/formatter.h \
	tests/sim/log.c tests/sim/log.h \
	tests/sim/main.c \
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
	tests/sim/unit.c tests/sim/unit.h \
	tests/sim/workload.c tests/sim/workload.h

# csrecord on a fake kernel, and on the real one with a dummy event in place of the trace.
tests_libkernel_la_CPPFLAGS = $(RECORD_CPPFLAGS) $(ELF_CFLAGS)
tests_libkernel_la_LIBADD = $(ELF_LIBS)
tests_libkernel_la_SOURCES = \
	tests/kernel/cache.c \
	tests/kernel/devices.c \
	tests/kernel/events.c \
	tests/kernel/hardware.c \
	tests/kernel/kernel.h \
	tests/kernel/machine.c \
	tests/kernel/system.c \
	tests/sim/block_sizes.c \
	tests/sim/classify.c \
	tests/sim/encoder.c \
	tests/sim/flow.c \
	tests/sim/formatter.c \
	tests/sim/log.c \
	tests/sim/mappings.c \
	tests/sim/options.c \
	tests/sim/packet.c \
	tests/sim/perf_bytes.c \
	tests/sim/program.c \
	tests/sim/qemu.c \
	tests/sim/recording.c \
	tests/sim/schedule.c \
	tests/sim/sink.c \
	tests/sim/stream.c \
	tests/sim/support.c \
	tests/sim/unit.c \
	tests/sim/workload.c
tests_csrecord_fake_CPPFLAGS = $(csrecord_CPPFLAGS)
tests_csrecord_fake_SOURCES = $(csrecord_SOURCES)
tests_csrecord_fake_LDADD = lib/librecord.la tests/libkernel.la lib/libutil.la

tests_profile_self_fake_CPPFLAGS = $(tests_libkernel_la_CPPFLAGS)
tests_profile_self_fake_SOURCES = examples/profile_self.c tests/kernel/self.c
tests_profile_self_fake_LDADD = lib/librecord.la tests/libkernel.la lib/libcore.la
tests_profile_self_fake_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=getpid \
	-Wl,--wrap=tcs_recorder_stop -Wl,--wrap=tcs_capture_add_path

tests_csrecord_dummy_CPPFLAGS = $(RECORD_CPPFLAGS) $(STATIC_FOLDER_CPPFLAGS)
tests_csrecord_dummy_SOURCES = $(csrecord_SOURCES) tests/kernel/dummy.c
tests_csrecord_dummy_LDADD = $(csrecord_LDADD)
tests_csrecord_dummy_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=tcsi_sys_root \
	-Wl,--wrap=tcsi_sys_event_open -Wl,--wrap=tcsi_sys_event_map \
	-Wl,--wrap=tcsi_sys_event_control

# A unit test NAME.c takes the two lines below. LDADD is for programs that have none of their own.
UNIT_CPPFLAGS = $(PRIVATE_CPPFLAGS) $(CHECK_CFLAGS)
LDADD = tests/libsupport.la lib/libcore.la $(CHECK_LIBS)
unit_tests =

unit_tests += tests/unit/test_decoder
tests_unit_test_decoder_CPPFLAGS = $(UNIT_CPPFLAGS)
unit_tests += tests/unit/test_framing
tests_unit_test_framing_CPPFLAGS = $(UNIT_CPPFLAGS)
unit_tests += tests/unit/test_hand_over
tests_unit_test_hand_over_CPPFLAGS = $(UNIT_CPPFLAGS)
unit_tests += tests/unit/test_finder_kernel
tests_unit_test_finder_kernel_CPPFLAGS = $(UNIT_CPPFLAGS)
unit_tests += tests/unit/test_finder_programs
tests_unit_test_finder_programs_CPPFLAGS = $(UNIT_CPPFLAGS)
unit_tests += tests/unit/test_image_disassembler
tests_unit_test_image_disassembler_CPPFLAGS = $(UNIT_CPPFLAGS)
unit_tests += tests/unit/test_image_files
tests_unit_test_image_files_CPPFLAGS = $(UNIT_CPPFLAGS)
unit_tests += tests/unit/test_image_functions
tests_unit_test_image_functions_CPPFLAGS = $(UNIT_CPPFLAGS)
unit_tests += tests/unit/test_image_lines
tests_unit_test_image_lines_CPPFLAGS = $(UNIT_CPPFLAGS)
unit_tests += tests/unit/test_image_inlines
tests_unit_test_image_inlines_CPPFLAGS = $(UNIT_CPPFLAGS)
unit_tests += tests/unit/test_coverage
tests_unit_test_coverage_CPPFLAGS = $(UNIT_CPPFLAGS)
unit_tests += tests/unit/test_source_map
tests_unit_test_source_map_CPPFLAGS = $(UNIT_CPPFLAGS)
unit_tests += tests/unit/test_system_calls
tests_unit_test_system_calls_CPPFLAGS = $(UNIT_CPPFLAGS)
unit_tests += tests/unit/test_threads
tests_unit_test_threads_CPPFLAGS = $(UNIT_CPPFLAGS)
unit_tests += tests/unit/test_deformat
tests_unit_test_deformat_CPPFLAGS = $(UNIT_CPPFLAGS)
unit_tests += tests/unit/test_meter
tests_unit_test_meter_CPPFLAGS = $(UNIT_CPPFLAGS)
tests_unit_test_meter_SOURCES = tests/unit/test_meter.c tools/meter.c
unit_tests += tests/unit/test_long_traces
tests_unit_test_long_traces_CPPFLAGS = $(UNIT_CPPFLAGS)
unit_tests += tests/unit/test_timing
tests_unit_test_timing_CPPFLAGS = $(UNIT_CPPFLAGS)
unit_tests += tests/unit/test_recount
tests_unit_test_recount_CPPFLAGS = $(UNIT_CPPFLAGS)
tests_unit_test_recount_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc
unit_tests += tests/unit/test_recorder
tests_unit_test_recorder_CPPFLAGS = $(UNIT_CPPFLAGS)
tests_unit_test_recorder_LDADD = lib/librecord.la lib/libsystem.la $(LDADD)

perf_builder_sources = tests/unit/perf_builder.c tests/unit/perf_builder.h
unit_tests += tests/unit/test_perf_processes
tests_unit_test_perf_processes_CPPFLAGS = $(UNIT_CPPFLAGS)
tests_unit_test_perf_processes_SOURCES = tests/unit/test_perf_processes.c $(perf_builder_sources)
unit_tests += tests/unit/test_perf_trace
tests_unit_test_perf_trace_CPPFLAGS = $(UNIT_CPPFLAGS)
tests_unit_test_perf_trace_SOURCES = tests/unit/test_perf_trace.c $(perf_builder_sources)

pass_sources = \
	tests/cases/event_words.c tests/cases/event_words.h \
	tests/cases/passes.c tests/cases/passes.h \
	tests/sim/packet.c tests/sim/support.c

unit_tests += tests/unit/test_properties
tests_unit_test_properties_CPPFLAGS = $(UNIT_CPPFLAGS)
tests_unit_test_properties_SOURCES = \
	tests/sim/formatter.c tests/sim/packet.c tests/sim/support.c \
	tests/unit/framings.c tests/unit/framings.h tests/unit/test_properties.c

unit_tests += tests/unit/test_engines
tests_unit_test_engines_CPPFLAGS = $(UNIT_CPPFLAGS)
tests_unit_test_engines_SOURCES = tests/unit/test_engines.c $(pass_sources)

unit_tests += tests/cases/test_cases
tests_cases_test_cases_CPPFLAGS = $(UNIT_CPPFLAGS)
tests_cases_test_cases_SOURCES = \
	$(pass_sources) \
	tests/cases/assembly.c tests/cases/assembly.h \
	tests/cases/case_file.c tests/cases/case_file.h \
	tests/cases/stack_words.c tests/cases/stack_words.h \
	tests/cases/test_cases.c \
	tests/cases/trace_text.c tests/cases/trace_text.h \
	tests/sim/formatter.c
EXTRA_DIST += tests/cases/README.md $(srcdir)/tests/cases/*.case

tests_libsupport_la_CPPFLAGS = $(UNIT_CPPFLAGS)
tests_libsupport_la_SOURCES = \
	tests/images/finding.c tests/images/finding.h \
	tests/images/workshop.c tests/images/workshop.h \
	tests/unit/decoding.c tests/unit/decoding.h \
	tests/unit/suite.c tests/unit/suite.h

# Fuzz targets. Without libFuzzer, which scripts/fuzz asks for, they replay files.
fuzz_targets = tests/fuzz/counts \
	tests/fuzz/dump tests/fuzz/engines tests/fuzz/image tests/fuzz/perf tests/fuzz/snapshot
fuzz_libraries = tests/fuzz/libfuzz.la lib/libcore.la
tests_fuzz_libfuzz_la_CPPFLAGS = $(PRIVATE_CPPFLAGS)
tests_fuzz_libfuzz_la_SOURCES = tests/fuzz/fuzz.c tests/fuzz/fuzz.h
if !HAVE_FUZZ_ENGINE
tests_fuzz_libfuzz_la_SOURCES += tests/fuzz/replay.c
endif
tests_fuzz_counts_CPPFLAGS = $(PRIVATE_CPPFLAGS)
tests_fuzz_counts_LDFLAGS = $(AM_LDFLAGS) $(FUZZ_ENGINE)
tests_fuzz_counts_LDADD = $(fuzz_libraries)
tests_fuzz_dump_CPPFLAGS = $(PRIVATE_CPPFLAGS)
tests_fuzz_dump_LDFLAGS = $(AM_LDFLAGS) $(FUZZ_ENGINE)
tests_fuzz_dump_LDADD = $(fuzz_libraries)
tests_fuzz_engines_CPPFLAGS = $(PRIVATE_CPPFLAGS)
tests_fuzz_engines_LDFLAGS = $(AM_LDFLAGS) $(FUZZ_ENGINE)
tests_fuzz_engines_LDADD = $(fuzz_libraries)
tests_fuzz_image_CPPFLAGS = $(PRIVATE_CPPFLAGS)
tests_fuzz_image_LDFLAGS = $(AM_LDFLAGS) $(FUZZ_ENGINE)
tests_fuzz_image_LDADD = $(fuzz_libraries)
tests_fuzz_perf_CPPFLAGS = $(PRIVATE_CPPFLAGS)
tests_fuzz_perf_LDFLAGS = $(AM_LDFLAGS) $(FUZZ_ENGINE)
tests_fuzz_perf_LDADD = $(fuzz_libraries)
tests_fuzz_snapshot_CPPFLAGS = $(PRIVATE_CPPFLAGS)
tests_fuzz_snapshot_LDFLAGS = $(AM_LDFLAGS) $(FUZZ_ENGINE)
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
	tests/cli/coverage_code.sh \
	tests/cli/record_long.sh \
	tests/cli/simulated.sh \
	tests/cli/saved.sh \
	tests/cli/remote.sh \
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
	tests/cli/formats.sh \
	tests/cli/hardware.sh \
	tests/cli/html.sh \
	tests/cli/html_browser.sh \
	tests/cli/latency.sh \
	tests/cli/loads_real.sh \
	tests/cli/manual.sh \
	tests/cli/manual_commands.sh \
	tests/cli/packets.sh \
	tests/cli/parts.sh \
	tests/cli/perf_code.sh \
	tests/cli/pprof.sh \
	tests/cli/record_errors.sh \
	tests/cli/record_side_band.sh \
	tests/cli/remote_frames.sh \
	tests/cli/remote_trace.sh \
	tests/cli/simpleperf.sh \
	tests/cli/snapshot_files.sh \
	tests/cli/symbols.sh \
	tests/cli/sysfs.sh \
	tests/cli/timeline.sh \
	tests/cli/viewers.sh \
	tests/cli/wrong_code.sh

if DECODER
TESTS = $(cli_tests)
if HAVE_CHECK
check_LTLIBRARIES += tests/libsupport.la tests/fuzz/libfuzz.la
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
EXTRA_DIST += tests/cli/perf_writer.sh tests/cli/pprof_helpers.sh tests/cli/record_helpers.sh tests/cli/remote_board.sh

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
bench_opencsd_alone_CPPFLAGS = $(PRIVATE_CPPFLAGS)
bench_opencsd_alone_SOURCES = bench/input.h bench/opencsd_alone.c
bench_opencsd_alone_LDADD = lib/libcore.la
EXTRA_DIST += bench/inputs.sh bench/rows.sh bench/run bench/timing.sh

bench: $(bench_programs) csdecode$(EXEEXT) csreport$(EXEEXT) tests/tracesim$(EXEEXT)
	@CC='$(CC)' CFLAGS='$(CFLAGS)' $(srcdir)/bench/run '$(abs_top_srcdir)' '$(abs_top_builddir)'

clean-local:
	rm -rf bench/inputs

.PHONY: bench check-is-missing decoder-is-missing fixtures install-static static
