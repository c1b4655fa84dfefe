// SPDX-License-Identifier: BSD-3-Clause
/* Answers gdb's requests. An empty reply tells gdb that a request is not supported. */
#include <tracecs/gdb.h>

#include <inttypes.h>
#include <stdlib.h>

#include "export/gdb/files.h"
#include "export/gdb/monitor.h"
#include "export/gdb/stack_layout.h"
#include "export/gdb/unwind_file.h"
#include "pass/pass.h"
#include "util/text.h"

#define REFUSED "E01"

enum gdb_signal {
	SIGNAL_NONE =
		0, /* gdb says only "stopped", and ends the command that it was carrying out */
	SIGNAL_INTERRUPT = 2,
	SIGNAL_TRAP = 5,
};

struct server {
	struct tcs_decoder *decoder;
	struct connection connection;
	struct writer *reply; /* the connection's */
	struct writer text; /* for the user, before the reply */
	struct history history;
	struct motion motion;
	struct served_files files;
	struct destination destination;
	bool has_greeted;
	bool was_suspect; /* the instruction at the last stop */

	uint32_t selected; /* the thread whose registers and memory gdb reads */
	uint32_t resumed; /* the only one that 'bs' and 'bc' resume, or ANY_THREAD */
	struct table registers_read; /* the threads, since the place last changed */
	uint32_t laid_out; /* the thread that `layout` is of; ANY_THREAD for none */
	struct stack_layout layout;
};

typedef struct tcs_error *handler(struct server *server, const char *arguments);

/* ANY_THREAD for 0 and -1. */
static uint32_t take_thread(const char *text)
{
	return (uint32_t)tcsi_take_hex_number(&text);
}

static void forget_place(struct server *server)
{
	server->laid_out = ANY_THREAD;
	tcsi_table_empty(&server->registers_read);
}

static void go_to_destination(struct server *server)
{
	server->history.place = server->destination.place;
	server->destination.is_set = server->motion.has_unsearched = false;
	forget_place(server);
}

static struct tcs_error *lay_out(struct server *server)
{
	struct history *history = &server->history;
	const struct walker *walker;
	struct tcs_error *error;

	if (server->laid_out == server->selected)
		return NULL;
	error = tcsi_history_stack(history, history->place.position, server->selected, &walker);
	if (error)
		return error;
	server->laid_out = server->selected;
	if (!walker) {
		tcsi_stack_layout_clear(&server->layout);
		tcsi_stack_layout_init(&server->layout);
		return NULL;
	}
	return tcsi_lay_out_stack(&server->layout, &history->program, walker,
				  history->place.in_trampoline &&
					  history->place.thread == server->selected)
		       ? NULL
		       : tcsi_error_memory();
}

/* gdb reads a thread's registers a second time only if the user has had it forget them. */
static struct tcs_error *read_registers(struct server *server, const char *arguments)
{
	struct tcs_error *error;

	(void)arguments;
	if (server->destination.is_set && !server->history.program.has_rivals &&
	    tcsi_table_find(&server->registers_read, &server->selected))
		go_to_destination(server);
	error = tcsi_table_get(&server->registers_read, &server->selected) ? lay_out(server)
									   : tcsi_error_memory();
	if (!error)
		tcsi_put_registers(server->reply, server->history.program.architecture,
				   &server->layout.registers);
	return error;
}

static struct tcs_error *read_memory(struct server *server, const char *arguments)
{
	uint64_t address = tcsi_take_hex_number(&arguments);
	uint64_t wanted = tcsi_take_hex_number(&arguments);
	struct tcs_error *error = lay_out(server);
	uint8_t bytes[4096];
	size_t size;

	if (error)
		return error;
	size = tcsi_stack_layout_read(&server->layout, &server->history.program, address, bytes,
				      (size_t)MIN(wanted, sizeof(bytes)));
	tcsi_put_hex_bytes(server->reply, bytes, size);
	put(server->reply, size ? "" : REFUSED);
	return NULL;
}

static void put_stop_reply(struct server *server, enum gdb_signal signal, uint32_t thread)
{
	server->selected = thread;
	tcsi_put_format(server->reply, "T%02xthread:%" PRIx32 ";", signal, thread);
}

static struct tcs_error *tell_stop(struct server *server, const char *arguments)
{
	(void)arguments;
	put_stop_reply(server, SIGNAL_TRAP, server->history.place.thread);
	return NULL;
}

static struct tcs_error *warn_of_suspect(struct server *server)
{
	struct traced_instruction instruction = { 0 };
	struct history *history = &server->history;
	struct tcs_error *error = NULL;

	if (history->place.position < history->length)
		error = tcsi_history_instruction(history, history->place.position, &instruction);
	if (instruction.is_suspect && !server->was_suspect)
		put(&server->text, "warning: this code is suspect, and may not have run.\n");
	server->was_suspect = instruction.is_suspect;
	return error;
}

/* gdb resumes as before when it has read the list again. */
static void put_libraries_changed(struct server *server, const struct motion_request *request)
{
	forget_place(server);
	put_stop_reply(server, SIGNAL_TRAP, request->thread);
	put(server->reply, "library:;");
}

static struct tcs_error *arrive(struct server *server, const struct motion_request *request)
{
	uint32_t thread = server->destination.place.thread;
	bool changed;
	struct tcs_error *error =
		tcsi_list_objects_at(&server->history, server->destination.place, &changed);

	if (error || changed) {
		put_libraries_changed(server, request);
		return error;
	}
	go_to_destination(server);
	if (request->alone && request->thread != thread) {
		tcsi_put_format(&server->text,
				"The place is in thread %" PRIu32 "; `thread find %" PRIu32
				"` gives gdb's number for it.\n",
				thread, thread);
		thread = request->thread;
	}
	put_stop_reply(server, SIGNAL_NONE, thread);
	return warn_of_suspect(server);
}

static struct tcs_error *resume(struct server *server, const struct motion_request *request)
{
	static const enum gdb_signal signals[] = {
		[STOP_ARRIVED] = SIGNAL_TRAP,
		[STOP_FINISHED] = SIGNAL_NONE,
		[STOP_GAP] = SIGNAL_NONE,
		[STOP_END] = SIGNAL_TRAP,
		[STOP_INTERRUPTED] = SIGNAL_INTERRUPT,
	};
	struct tcs_error *error;
	struct stop stop;

	if (server->destination.is_set)
		return arrive(server, request);
	error = tcsi_move(&server->motion, request, &stop);
	if (error || stop.reason == STOP_LIBRARIES) {
		put_libraries_changed(server, request);
		return error;
	}
	forget_place(server);
	tcsi_put_stop(&server->text, &server->motion, request, &stop);
	put_stop_reply(server, signals[stop.reason], stop.thread);
	if (stop.reason == STOP_END)
		put(server->reply, request->backwards ? "replaylog:begin;" : "replaylog:end;");
	return warn_of_suspect(server);
}

/* These requests do not say which thread steps when all are resumed. It is the one gdb looks at. */
static struct tcs_error *resume_selected(struct server *server, bool backwards, bool steps)
{
	bool alone = server->resumed != ANY_THREAD;

	return resume(server, &(struct motion_request){ backwards, steps,
							alone ? server->resumed : server->selected,
							alone });
}

static struct tcs_error *go_backwards(struct server *server, const char *arguments)
{
	return *arguments == 's' || *arguments == 'c'
		       ? resume_selected(server, true, *arguments == 's')
		       : NULL;
}

static struct tcs_error *step_selected(struct server *server, const char *arguments)
{
	(void)arguments;
	return resume_selected(server, false, true);
}

static struct tcs_error *continue_selected(struct server *server, const char *arguments)
{
	(void)arguments;
	return resume_selected(server, false, false);
}

/* The first action is for the thread that matters; any other lets the rest run. */
static struct tcs_error *resume_threads(struct server *server, const char *actions)
{
	size_t length = strcspn(actions, ":;");
	uint32_t thread = actions[length] == ':' ? take_thread(actions + length + 1) : ANY_THREAD;

	return resume(server, &(struct motion_request){
				      .steps = *actions == 's' || *actions == 'S',
				      .thread = thread != ANY_THREAD ? thread : server->selected,
				      .alone = thread != ANY_THREAD && !strchr(actions, ';') });
}

static struct tcs_error *select_thread(struct server *server, const char *arguments)
{
	uint32_t thread = take_thread(arguments + (*arguments != '\0'));

	if (*arguments == 'c')
		server->resumed = thread;
	else if (thread != ANY_THREAD)
		server->selected = thread;
	put(server->reply, "OK");
	return NULL;
}

static struct tcs_error *tell_if_alive(struct server *server, const char *arguments)
{
	const struct walker *walker;
	uint32_t thread = take_thread(arguments);
	struct tcs_error *error = tcsi_history_stack(
		&server->history, server->history.place.position, thread, &walker);

	put(server->reply, walker ? "OK" : REFUSED);
	return error;
}

static struct tcs_error *list_threads(struct server *server, const char *arguments)
{
	struct live_threads threads = { 0 };
	struct tcs_error *error =
		tcsi_history_threads(&server->history, server->history.place.position, &threads);

	(void)arguments;
	put(server->reply, threads.list.count ? "" : "l");
	for (size_t i = 0; i < threads.list.count; i++)
		tcsi_put_format(server->reply, "%c%" PRIx32, i ? ',' : 'm',
				threads.list.items[i].id);
	free(threads.list.items);
	return error;
}

static struct tcs_error *describe_thread(struct server *server, const char *arguments)
{
	struct writer details = { 0 };
	const struct walker *walker;
	struct tcs_error *error = tcsi_history_stack(
		&server->history, server->history.place.position, take_thread(arguments), &walker);

	if (walker)
		tcsi_put_thread_details(&details, &walker->thread);
	tcsi_put_hex_bytes(server->reply, details.text.items, details.text.count);
	return tcsi_writer_close(&details, error);
}

/* Software and hardware breakpoints are the same here. Trace has no data to watch. */
static struct tcs_error *change_breakpoint(struct server *server, const char *arguments, bool adds)
{
	uint64_t type = tcsi_take_hex_number(&arguments);
	uint64_t address = tcsi_take_hex_number(&arguments) & ~UINT64_C(1);

	if (type > 1)
		return NULL;
	if (address == server->history.program.spare + SPARE_HOOK)
		server->motion.call.state = adds ? AWAIT_BEGINS : AWAIT_NOTHING;
	/* A request may come twice, and must then change nothing. */
	tcsi_breakpoint_remove(&server->motion.breakpoints, address);
	put(server->reply, "OK");
	return !adds || tcsi_breakpoint_add(&server->motion.breakpoints, address)
		       ? NULL
		       : tcsi_error_memory();
}

static struct tcs_error *add_breakpoint(struct server *server, const char *arguments)
{
	return change_breakpoint(server, arguments, true);
}

static struct tcs_error *remove_breakpoint(struct server *server, const char *arguments)
{
	return change_breakpoint(server, arguments, false);
}

/* "OBJECT:read:ANNEX:OFFSET,LENGTH" */
static struct tcs_error *transfer(struct server *server, const char *arguments)
{
	const struct debugged_program *program = &server->history.program;
	const char *part = strrchr(arguments, ':');
	struct writer whole = { 0 };

	if (starts_with(arguments, "features:read:target.xml:"))
		tcsi_put_architecture(&whole, program->architecture);
	else if (starts_with(arguments, "libraries-svr4:read:"))
		tcsi_put_libraries(&whole, program);
	else if (starts_with(arguments, "exec-file:read:"))
		put(&whole, tcsi_executable_name(program));
	if (part++ && whole.text.count) {
		uint64_t offset = tcsi_take_hex_number(&part), size = tcsi_take_hex_number(&part);

		offset = MIN(offset, whole.text.count);
		size = MIN(size, whole.text.count - offset);
		put(server->reply, offset + size < whole.text.count ? "m" : "l");
		tcsi_put_escaped_bytes(server->reply, whole.text.items + offset, (size_t)size);
	}
	return tcsi_writer_close(&whole, NULL);
}

static struct tcs_error *tell_offsets(struct server *server, const char *arguments)
{
	(void)arguments;
	tcsi_put_offsets(server->reply, &server->history.program);
	return NULL;
}

static struct tcs_error *serve_file(struct server *server, const char *arguments)
{
	tcsi_serve_file(&server->files, arguments, server->reply);
	return NULL;
}

static struct tcs_error *run_monitor(struct server *server, const char *arguments)
{
	char command[256];

	tcsi_take_hex_text(&arguments, command, sizeof(command));
	put(server->reply, "OK");
	return tcsi_monitor(&server->motion, command, &server->destination, &server->text);
}

/* Of the requests that gdb makes as it connects, only qTStatus may be answered with text. */
static struct tcs_error *greet(struct server *server, const char *arguments)
{
	(void)arguments;
	if (server->has_greeted)
		return NULL;
	server->has_greeted = true;
	return tcsi_put_greeting(&server->text, &server->motion, server->decoder);
}

static const struct {
	const char *start;
	handler *handle; /* may be NULL */
	const char *reply; /* a fixed one, or NULL */
} requests[] = {
	{ "qSupported", NULL,
	  "PacketSize=8000;QStartNoAckMode+;ReverseStep+;ReverseContinue+;vContSupported+;"
	  "qXfer:features:read+;qXfer:libraries-svr4:read+;qXfer:exec-file:read+" },
	{ "QStartNoAckMode", NULL, "OK" },
	{ "qAttached", NULL, "0" },
	{ "qfThreadInfo", list_threads, NULL },
	{ "qsThreadInfo", NULL, "l" },
	{ "qThreadExtraInfo,", describe_thread, NULL },
	{ "qOffsets", tell_offsets, NULL },
	{ "qRcmd,", run_monitor, NULL },
	{ "qTStatus", greet, NULL },
	{ "qXfer:", transfer, NULL },
	{ "vCont?", NULL, "vCont;c;C;s;S" },
	{ "vCont;", resume_threads, NULL },
	{ "vFile:", serve_file, NULL },
	{ "vKill", NULL, "OK" },
	{ "?", tell_stop, NULL },
	{ "b", go_backwards, NULL },
	{ "c", continue_selected, NULL },
	{ "s", step_selected, NULL },
	{ "g", read_registers, NULL },
	{ "m", read_memory, NULL },
	{ "H", select_thread, NULL },
	{ "T", tell_if_alive, NULL },
	{ "Z", add_breakpoint, NULL },
	{ "z", remove_breakpoint, NULL },
	{ "D", NULL, "OK" },
	/* What has happened cannot be changed. */
	{ "G", NULL, REFUSED },
	{ "P", NULL, REFUSED },
	{ "M", NULL, REFUSED },
};

static struct tcs_error *answer(struct server *server, const char *request)
{
	for (size_t i = 0; i < COUNT_OF(requests); i++) {
		if (!starts_with(request, requests[i].start))
			continue;
		if (requests[i].handle)
			return requests[i].handle(server, request + strlen(requests[i].start));
		put(server->reply, requests[i].reply);
		break;
	}
	return NULL;
}

static struct tcs_error *serve(struct server *server)
{
	struct connection *connection = &server->connection;
	const char *request;

	server->selected = server->history.place.thread;
	while ((request = tcsi_gdb_receive(connection)) && *request != 'k') {
		struct tcs_error *error = answer(server, request);

		if (error) {
			tcsi_put_name(&server->text, tcs_error_message(error));
			put(&server->text, "\n");
		}
		tcsi_gdb_print(connection, &server->text);
		if (error)
			return error;
		tcsi_gdb_send(connection);
		connection->acknowledges &= strcmp(request, "QStartNoAckMode") != 0;
		if (*request == 'D' || starts_with(request, "vKill"))
			break;
	}
	return NULL;
}

struct tcs_error *tcs_serve_gdb(struct tcs_decoder *decoder, unsigned flags, int input, int output,
				void (*ready)(void *data), void *data)
{
	struct server *server;
	struct tcs_error *error;

	if (flags & ~(unsigned)TCS_GDB_KERNEL)
		return tcsi_error(TCS_ERROR_ARGUMENT, "unknown flags 0x%x", flags);
	if (selects_part(tcsi_pass_trace(decoder)->selection))
		return tcsi_error(TCS_ERROR_ARGUMENT,
				  "gdb is given all of the trace; leave out --from, --to and "
				  "--last, and use `monitor goto` in gdb");
	server = calloc(1, sizeof(*server));
	if (!server)
		return tcsi_error_memory();
	server->decoder = decoder;
	server->reply = &server->connection.reply;
	server->motion =
		(struct motion){ .history = &server->history, .connection = &server->connection };
	server->files.program = &server->history.program;
	server->registers_read = TABLE_OF(uint32_t, uint32_t);
	tcsi_stack_layout_init(&server->layout);
	tcsi_gdb_open(&server->connection, input, output);
	error = tcsi_history_open(&server->history, decoder, flags & TCS_GDB_KERNEL);
	if (!error)
		error = tcsi_motion_begin(&server->motion);
	if (!error && ready)
		ready(data);
	if (!error)
		error = serve(server);
	error = tcsi_gdb_close(&server->connection, tcsi_writer_close(&server->text, error));
	tcsi_served_files_clear(&server->files);
	tcsi_stack_layout_clear(&server->layout);
	tcsi_table_clear(&server->registers_read);
	free(server->motion.breakpoints.addresses.items);
	tcsi_history_close(&server->history);
	free(server);
	return error;
}
