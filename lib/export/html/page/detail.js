// The chosen function, beside the table.
const [CALLER, CALLEE, EDGE_CALLS, EDGE_INSTRUCTIONS, EDGE_CYCLES] = Array(5).keys();

function neighbourView(frame) {
	const cost = view.cost === 'cycles' ? EDGE_CYCLES : EDGE_INSTRUCTIONS;
	const side = (heading, near, far) => {
		const rows = graph.edges.filter(edge => edge[near] === frame.number)
			.sort((a, b) => b[cost] - a[cost])
			.map(edge => frameRow(allFrames[edge[far]], callsCell(allFrames[edge[CALLEE]], edge[EDGE_CALLS]),
				costCell(edge[cost], frame[COSTS[view.cost].total])));

		if (!rows.length)
			return element('p', 'quiet', `No ${heading.toLowerCase()} in the trace.`);
		rows[0].tabIndex = 0;
		return table('', [heading, 'Object', '#Calls', '#' + COSTS[view.cost].heading], rows);
	};

	return [side('Callers', CALLEE, CALLER), side('Callees', CALLER, CALLEE)];
}

/** @returns {string} Why the frame's source or listing is absent or partial, and the remedy; or nothing. */
function listingNote(frame, steps) {
	const listed = sum(steps, step => step.callee ? 0 : step.row.count);
	const remedy = 'For the others, use csreport --format=annotate --function NAME.';

	if (frame.kind > INLINED)
		return 'It has no code of its own.';
	if (!steps.length)
		return 'Only the hottest functions are listed here. ' + remedy;
	if (!steps.some(step => step.line))
		return `No source: ${frame.object} has no debug information for this code. Build it with -g, ` +
			'or give its debug file with --elf, --symdir, --sysroot or DEBUGINFOD_URLS.';
	if (frame.kind === INLINED && listed < frame.self)
		return `This shows ${number(listed)} of its ${counted(frame.self, 'instruction')}: those that ran ` +
			'in the hottest functions. ' + remedy;
	return '';
}

class Detail {
	constructor() {
		this.tabs = TABS.map(tab => button('', tab, () => setView({ tab })));
		fill(byId('tabs'), this.tabs);
		listenToRowKeys(byId('detail'));
		onView(['function', 'tab', 'cost'], () => this.show(allFrames[view.function]));
	}

	showHeading(frame, steps, isListing) {
		const { noun, self, total } = COSTS[view.cost], note = listingNote(frame, steps);
		const withInlined = isListing && steps.some(step => step.callee && step.row.count);

		fill(byId('chosen'), [nameElement(frame)]);
		byId('chosen-status').textContent = sentence([describe(frame),
			`self ${number(frame[self])}, total ${counted(frame[total], noun)}`,
			withInlined && `listed with inlined calls: ${number(sum(steps, step => costOfRow(step.row)))}`]);
		fill(byId('chosen-notes'), [
			frame.full && element('p', 'full quiet', frame.full),
			caveats(frame).length && element('p', frame.suspect ? 'bad' : '', caveats(frame).join(' ')),
			note && element('p', '', note),
		].filter(Boolean));
	}

	show(frame) {
		const [source, instructions, calls] = this.tabs, steps = stepsOf(frame);
		const box = byId('detail'), hadFocus = box.contains(document.activeElement);

		source.disabled = !steps.some(step => step.line);
		instructions.disabled = !steps.length;
		const tab = [this.tabs[TABS.indexOf(view.tab)], ...this.tabs].find(one => !one.disabled);

		for (const other of this.tabs)
			other.setAttribute('aria-pressed', other === tab);
		this.showHeading(frame, steps, tab !== calls);
		fill(box, tab === calls ? neighbourView(frame) :
			[(tab === source ? sourceView : instructionView)(steps, frame)]);
		box.scrollTo(0, 0);
		if (tab !== calls) {
			const hottest = [...box.querySelector('tbody').rows]
				.reduce((best, row) => row.weight > (best.weight ?? 0) ? row : best);

			if (hottest.offsetTop > box.clientHeight * 0.7)
				box.scrollTop = hottest.offsetTop - box.clientHeight / 3;
		}
		if (hadFocus)
			box.querySelector('tr[tabindex]')?.focus();
	}
}
