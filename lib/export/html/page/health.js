// The heading, and how far the decode can be trusted.
const GAPS = {
	'filtered': 'Tracing was off, as in the system calls of a user-only capture. Harmless.',
	'before-sync': 'Trace before the first point at which decoding can start. Harmless.',
	'missing-code': 'Code ran that was not given, so its instructions are not counted.',
	'no-path': 'The trace counts instructions without saying which ran.',
	'lost': 'The trace unit overflowed, or a buffer was truncated.',
	'corrupt': 'The trace could not be read.',
};
const SUSPECT = 'Ranges that the code contradicts, or that depend on how a kernel patched itself.';
const GUESSES = 'Some code has neither symbols nor unwind tables: where its functions begin is a guess.';
const BYTES = {
	decoded: 'decoded',
	padding: 'padding',
	before_sync: 'before the first sync',
	lost: 'lost',
	stale: 'stale',
	other: 'of other sources',
	unread: 'outside the part',
};

function showHeading() {
	const commands = [...new Set([...graph.threads]
		.sort((a, b) => b.instructions - a.instructions)
		.map(thread => thread.command).filter(Boolean))];
	const names = commands.length ? commands : objects.slice(0, 1).map(([name]) => name);
	const title = names.slice(0, 3).join(', ') + (names.length > 3 ? ', \u2026' : '');
	const figure = (count, noun, plural = noun + 's') =>
		element('span', '', element('b', '', number(count)), ' ' + (count === 1 ? noun : plural));

	byId('title').textContent = graph.function ? `${graph.function.replace(/\n/g, ', ')} in ${title}` : title;
	document.title = byId('title').textContent + ' \u2013 trace report';
	byId('selection').hidden = !graph.selection.length;
	byId('selection').textContent = 'Only ' + graph.selection.join(' ');
	byId('figures').append(figure(graph.instructions, 'instruction'));
	if (graph.cycle_counts)
		byId('figures').append(figure(graph.cycles, 'cycle'));
	byId('figures').append(figure(graph.frames.filter(frame => frame.kind <= INLINED).length, 'function'));
	if (graph.threads.some(thread => thread.tid !== undefined || thread.task))
		byId('figures').append(figure(graph.threads.length, threadNoun, threadsNoun));
	byId('credit').textContent = 'Made by libtracecs ' + graph.version;
}

function healthTable(headings, rows) {
	const cell = value => typeof value === 'number' ? numberCell(value) :
		element('td', value.length > 24 ? 'long' : '', value);

	if (rows.length)
		byId('health-tables').append(element('div', '',
			table('', headings, rows.map(row => element('tr', '', ...row.map(cell))))));
}

function cycleSharing({ counts, instructions, uncounted }) {
	return 'each cycle count is shared evenly among the instructions since the last, ' +
		`${number(Math.round(instructions / counts))} on average` +
		(uncounted ? `; ${percent(uncounted, instructions + uncounted)} have no count` : '');
}

function showHealth() {
	const { complete, gaps, suspect } = summary.health;
	const share = percent(summary.health.suspect_instructions, summary.instructions);
	const verdict = byId('verdict');
	const notes = [...graph.notes, ...graph.frames.some(frame => frame.guessed) ? [{ text: GUESSES }] : []];

	verdict.textContent = (complete ? 'Complete decode' : 'Incomplete decode') +
		(graph.selection.length ? ' of this part' : '');
	verdict.className = complete ? '' : 'bad';
	verdict.addEventListener('click', () => { byId('health-details').open = true; });
	byId('health-details').open = !complete;
	byId('health-line').textContent = sentence([
		!complete && 'Counts may be wrong or too low, and stacks may lack their callers',
		(graph.is_part ? 'A part of ' : '') +
			`${counted(summary.bytes.total, 'byte')} of trace from ${counted(summary.sources.length, 'source')}`,
		...Object.entries(gaps).map(([reason, count]) => counted(count, reason + ' gap')),
		suspect && `${counted(suspect, 'suspect range')}, with ${share} of the instructions`,
		graph.cycle_counts && cycleSharing(graph.cycle_counts),
	]);
	fill(byId('notes'), notes.map(note => element('li', note.warning ? 'bad' : '', note.text)));

	healthTable(['#Times', 'Gap', 'Meaning'], [
		...Object.entries(gaps).map(([reason, count]) => [count, reason, GAPS[reason] ?? '']),
		...suspect ? [[suspect, 'suspect', SUSPECT]] : [],
	]);
	healthTable(['#Entered', 'File not found, or unusable', 'Search'],
		summary.missing.map(file => [file.entered, file.path, file.sought]));
	healthTable(['#Bytes', 'Of the trace'], Object.entries(BYTES)
		.map(([key, words]) => [summary.bytes[key], words]).filter(([bytes]) => bytes));
	healthTable(['#Instructions', '#Bytes', 'Source', 'Protocol'], summary.sources.map(source =>
		[source.instructions, source.bytes, sourceName(source), source.protocol]));
	healthTable(['#Instructions', 'Image', 'Loaded at'],
		summary.images.map(image => [image.instructions, image.path, image.load_address]));
}
