// The timeline's data: which slice lies beside which, and what to say of one.
const [START, END, DEPTH, LABEL, INSTRUCTIONS, FROM, TO, WHOLE, MEASURED] = Array(9).keys();

/**
 * A slice and where it is. In its track, a caller comes before its callees.
 * @typedef {{track: object, index: number, slice: number[]}} Call
 */

// `precision` is the smallest difference that must show.
function duration(nanoseconds, precision = nanoseconds / 200, size = nanoseconds) {
	const [unit, name] = [[1e9, 's'], [1e6, 'ms'], [1e3, '\u00b5s']]
		.find(([least]) => size >= least) ?? [1, 'ns'];
	const digits = Math.max(0, Math.ceil(Math.log10(unit / Math.max(precision, 1))));

	return `${(nanoseconds / unit).toFixed(digits)} ${name}`;
}

const amount = (value, timed) => timed ? duration(value) : counted(Math.round(value), 'instruction');

timeline.tracks.forEach((track, i) => {
	track.number = i;
	track.name = track.is_cpu ? sourceName(track) : threadName(track);
	track.colour = `hsl(${(170 + i * 137.5) % 360} 48% 68%)`;
	track.runs = [];
});

const cpuTracks = timeline.tracks.filter(track => track.is_cpu);

for (const cpu of cpuTracks)
	for (const slice of cpu.slices)
		timeline.tracks[slice[LABEL]].runs.push({ cpu, slice });

/** @returns {?Call} */
const callAt = (track, index) => track?.slices[index] ? { track, index, slice: track.slices[index] } : null;
const keyOfCall = ({ track, index }) => `${track.number}.${index}`;

// On a CPU's track, the track of the thread that ran.
const labelOf = (track, slice) =>
	track.is_cpu ? timeline.tracks[slice[LABEL]] : frameOf(timeline.labels[slice[LABEL]]);

/** @returns {?Call} The nearest at that depth, before the call (-1) or after it (1). */
function callBeside({ track, index }, direction, depth) {
	do
		index += direction;
	while (track.slices[index] && track.slices[index][DEPTH] !== depth);
	return callAt(track, index);
}

const callerOf = call => callBeside(call, -1, call.slice[DEPTH] - 1);

/** @returns {?Call} Its first callee that ends after `start`, or else its last. */
function calleeOf({ track, index, slice }, start) {
	let found = null;

	while (track.slices[++index]?.[DEPTH] > slice[DEPTH] && !(found?.slice[END] > start))
		if (track.slices[index][DEPTH] === slice[DEPTH] + 1)
			found = callAt(track, index);
	return found;
}

/** @returns {?Call} Likewise, of the outermost calls. */
const rootOf = (track, start) => track ? calleeOf({ track, index: -1, slice: { [DEPTH]: -1 } }, start) : null;

/** @param {Call} call */
function cpusOf({ track, slice }) {
	// Where threads are not known, a track is all that one CPU ran.
	if (cpuTracks.length === 1 || (track.tid === undefined && !track.task))
		return sourceName(track);
	const runs = track.runs.filter(run => run.slice[FROM] < Math.max(slice[TO], slice[FROM] + 1) &&
		run.slice[TO] > slice[FROM]);
	const names = [...new Set(runs.map(run => run.cpu.name))];
	const certain = !timeline.left_out || names.length === cpuTracks.length ||
		runs.some(run => run.slice[FROM] <= slice[FROM] && run.slice[TO] >= slice[TO]);

	if (certain)
		return names.join(' and ');
	return names.length ? names.join(' and ') + ' at least' : 'its runs on a CPU are too short to be kept';
}

/** @returns {string[]} */
function factsOf(call) {
	const { track, slice } = call;

	return [
		timeline.timed && duration(slice[END] - slice[START]) + (slice[MEASURED] ? '' : ', interpolated'),
		counted(slice[INSTRUCTIONS], 'instruction'),
		...track.is_cpu ? [track.name] : [
			track.name !== sourceName(track) && track.name,
			cpusOf(call),
			!slice[WHOLE] && 'its entry or its exit is not in the trace',
		],
	].filter(Boolean);
}
