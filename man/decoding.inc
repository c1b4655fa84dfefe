.SH INPUTS
An
.I input
is a perf.data file or directory, an Arm snapshot directory, a raw dump of an ETB, ETF, ETR or
trace port, or saved counts.
They are told apart by content, and several are summed; one that is named twice counts once.
Each may be compressed with gzip, xz, zstd or bzip2, or be the one input in a tar or zip file.
The default is
.IR perf.data ,
and
.B \-
is standard input.
.SH COMMON OPTIONS
.BR csdecode ,
.B csreport
and
.B cscov
share these.
They may come before or after the inputs.
.SS Code
.TP
.BI \-\-elf " file" \fR[\fB@\fIaddress\fR]
Code and symbols, or a debug file; repeatable.
.BI @0x hex
is where its first segment was loaded, and
.BI @+0x hex
is a slide.
Without either, the recording places it, or the address is inferred.
.TP
.BI \-\-raw\-image " file" \fR[\fB@0x\fIhex\fR]
Code that is a plain copy of memory from that address, or Intel HEX or S-records, which need none.
.TP
.BI \-\-sysroot " directory"
Find recorded files by their paths in a copy of the board's root file system.
.TP
.BI \-\-symdir " directory"
Find recorded files and debug files by build ID or name, anywhere in a tree.
.TP
.BI \-\-source\-map " old" = new
Sources that were built under
.I old
are under
.I new
here.
.TP
.BI \-\-kallsyms " file"
A copy of the board's
.IR /proc/kallsyms .
.TP
.BI \-\-modules " file"
A copy of its
.IR /proc/modules ,
which places the modules of a raw dump or a snapshot.
.TP
.BI \-\-patches " word"
How the kernel or a module was patched, as the summary of a longer trace of the same boot prints it.
Repeatable.
.TP
.B \-\-ignore\-build\-id
Accept a file of another build than a recording or a snapshot has, with a warning.
.SS Selection
.TP
.BI \-\-buffer " name\fR, " \-\-id " n\fR, " \-\-cpu " n\fR, " \-\-pid " n\fR, " \-\-tid " n"
Keep only what matches.
Repeat one for alternatives, or give a list, as in
.BR "\-\-cpu 0,4\-7" .
.TP
.BI \-\-from " place\fR, " \-\-to " place"
Keep a part of the trace.
A place counts instructions from 0, as in
.BR 12000i ,
or time from the first timestamp, as in
.BR 1.5ms .
The end is exclusive.
.TP
.BI \-\-last " length"
Keep that much before
.B \-\-to
or the end.
.SS Raw dumps
All of these overrule what is inferred.
.TP
.BR \-\-framing=frames | tpiu | dstream | none
Formatter frames; the same from a trace port, or from a DSTREAM probe; or the bytes of one trace unit.
.TP
.BI \-\-frame\-offset " n"
The first whole frame is at byte
.IR n .
.TP
.BI \-\-write\-pointer " n"
The dump is a circular buffer whose next write was due at byte
.IR n .
.TP
.BI \-\-trace\-size " n"
Only the oldest
.I n
bytes are trace.
.TP
.BI \-\-core " name"
Use the registers of that core, such as
.BR cortex\-m7 .
.TP
.BI \-\-reg " name" = value
Set one register, such as
.BR TRCCONFIGR=0x1001 .
.SS Other
.TP
.BR \-\-engine=auto | opencsd | verify
.B verify
decodes with both the block engine and OpenCSD, and fails at the first difference.
.TP
.BI \-\-clock\-hz " n"
The rate of timestamps, where the input lacks it.
.TP
.BI "\-j\fR, " \-\-jobs " n"
Use up to
.I n
threads; by default, one for each CPU.
The output is the same with any number.
.TP
.BI "\-o\fR, " \-\-output " file"
Write there.
The file appears only when it is complete, and never replaces an input, a recording, a dump with
trace in it, saved counts or an ELF file.
.TP
.B \-\-json
JSON in place of text.
.TP
.B \-\-full\-names
Keep template arguments and parameters in the names of functions.
.TP
.B \-\-follow
Decode one input as it comes: a raw dump or perf's pipe form, from a pipe or a growing file.
A pipe is read to its end, and a file until SIGINT or SIGTERM.
On a terminal, the tools that report show the top of their report meanwhile.
.TP
.B \-\-strict
Exit with 3 if trace or code is missing, or the code contradicts the trace.
.TP
.BR \-q ", " \-\-quiet
No progress or notes.
Warnings stay.
.TP
.BR \-i ", " \-\-input "; " \-k ", " \-\-vmlinux "; " \-\-symfs
perf's spellings of an input,
.B \-\-elf
and
.BR \-\-sysroot .
.TP
.BR \-h ", " \-\-help "; " \-V ", " \-\-version
Print that and exit.
.SH EXIT STATUS
.TP
.B 0
Done.
.TP
.B 1
Failed, which includes decoding no instruction.
.TP
.B 2
Wrong usage.
.TP
.B 3
Incomplete, under
.BR \-\-strict .
The output was still written.
.TP
.B 4
.B cscov
only: below
.BR \-\-fail\-under ,
or coverage is uncertain.
.SH ENVIRONMENT
.TP
.B PERF_BUILDID_DIR
perf's cache of binaries; by default
.IR ~/.debug .
.TP
.B DEBUGINFOD_URLS
Servers to ask for files that are found nowhere else.
.TP
.B TMPDIR
Where pipes, text dumps, compressed files and archives are copied to before they are decoded.
