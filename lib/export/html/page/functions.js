// The table of functions, and beside it the chosen one.
const PAGE_ROWS = 200;
const COLUMNS = [
	{ heading: 'Function', member: 'name', text: true },
	{ heading: 'Object', member: 'object', text: true },
	{ heading: 'Calls', member: 'calls' },
	{ heading: 'Self', member: 'self', span: 2 },
	{ heading: 'Total', member: 'total', span: 2 },
	...graph.cycle_counts ? [
		{ heading: 'Self cycles', member: 'self_cycles', span: 2 },
		{ heading: 'Total cycles', member: 'total_cycles', span: 2 },
	] : [],
];

// A row that begins with the frame's name and chooses it.
function frameRow(frame, ...cells) {
	const name = element('td', 'name', swatch(colourOf(frame)), frame.name);
	const row = element('tr', '', name, element('td', 'object', frame.object), ...cells);

	name.title = frame.name;
	row.frame = frame;
	row.tabIndex = 0;
	row.addEventListener('click', () => change('chosen', frame));
	row.addEventListener('keydown', event => event.key === 'Enter' && row.click());
	return row;
}

const callsCell = (frame, calls) =>
	frame.kind === INLINED ? element('td', 'number quiet', 'inlined') : numberCell(calls);

const cycleCells = cycles => graph.cycle_counts ? [numberCell(cycles), shareCell(cycles, graph.cycles)] : [];

class FunctionTable {
	constructor() {
		this.body = byId('table').tBodies[0];
		this.headings = COLUMNS.map(column => {
			const cell = element('th', column.text ? '' : 'number', element('button', '', column.heading));

			cell.colSpan = column.span ?? 1;
			cell.addEventListener('click', () => this.sortBy(column));
			return cell;
		});
		fill(byId('table').tHead.rows[0], this.headings);
		byId('table-more').addEventListener('click', () => this.showMore());
		changes.addEventListener('search', () => this.filter());
		changes.addEventListener('chosen', () => this.mark());
		this.sortBy(COLUMNS.find(column => column.member === 'self'));
	}

	sortBy(column) {
		const valueOf = frame => column.text ? (frame[column.member] ?? '').toLowerCase() : frame[column.member];

		this.direction = column === this.column ? -this.direction : column.text ? 1 : -1;
		this.column = column;
		this.sorted = graph.frames.map(frame => [valueOf(frame), frame])
			.sort(([a], [b]) => this.direction * ((a > b) - (a < b))).map(([, frame]) => frame);
		this.headings.forEach(cell => cell.removeAttribute('aria-sort'));
		this.headings[COLUMNS.indexOf(column)].setAttribute('aria-sort',
			this.direction > 0 ? 'ascending' : 'descending');
		this.filter();
	}

	filter() {
		this.found = state.search ? this.sorted.filter(matches) : this.sorted;
		byId('table-status').textContent = state.search ?
			'Matches: ' + number(this.found.length) :
			'Instructions in all threads; recursion counts once';
		this.body.replaceChildren();
		this.showMore();
	}

	showMore() {
		const shown = this.body.rows.length;

		for (const frame of this.found.slice(shown, shown + PAGE_ROWS))
			this.body.append(frameRow(frame, callsCell(frame, frame.calls),
				numberCell(frame.self), shareCell(frame.self, graph.instructions),
				numberCell(frame.total), shareCell(frame.total, graph.instructions),
				...cycleCells(frame.self_cycles), ...cycleCells(frame.total_cycles)));
		byId('table-more').hidden = shown + PAGE_ROWS >= this.found.length;
		this.mark();
	}

	mark() {
		for (const row of this.body.rows)
			row.classList.toggle('chosen', row.frame === state.chosen);
	}
}

function neighbourView(frame) {
	const side = (heading, near, far) => {
		const edges = graph.edges.filter(edge => frames[edge[near]] === frame);

		return edges.length ? table('', [heading, 'Object', '#Calls', '#Instructions', '#Share'],
			edges.map(edge => frameRow(frames[edge[far]], callsCell(frames[edge[1]], edge[2]),
				numberCell(edge[3]), shareCell(edge[3], frame.total)))) :
			element('p', 'quiet', `No ${heading.toLowerCase()} in the trace.`);
	};

	return [side('Callers', 1, 0), side('Callees', 0, 1)];
}

class Detail {
	constructor() {
		this.tabs = ['Source', 'Instructions', 'Calls'].map(name => element('button', '', name));
		this.wanted = this.tabs[0];
		for (const tab of this.tabs)
			tab.addEventListener('click', () => {
				this.wanted = tab;
				this.show(state.chosen);
			});
		fill(byId('tabs'), this.tabs);
		changes.addEventListener('chosen', () => this.show(state.chosen));
	}

	show(frame) {
		const [source, instructions, calls] = this.tabs, listing = listingOf(frame);
		const box = byId('detail');

		source.disabled = !listing?.files.length;
		instructions.disabled = !listing;
		source.title = instructions.title = listing ? '' :
			'Only the hottest functions are listed here. For others, use csreport --format=annotate.';
		const tab = this.wanted.disabled ? this.tabs.find(tab => !tab.disabled) : this.wanted;

		for (const other of this.tabs)
			other.setAttribute('aria-pressed', other === tab);
		byId('chosen').textContent = byId('chosen').title = frame.name;
		byId('chosen-status').textContent = tab !== calls && frame.kind === INLINED ?
			'shown in ' + listing.name : describe(frame);
		fill(box, tab === calls ? neighbourView(frame) :
			[(tab === source ? sourceView : instructionView)(listing, frame)]);
		box.scrollTop = 0;
		if (tab !== calls) {
			const hottest = [...box.querySelector('tbody').rows]
				.reduce((best, row) => row.weight > (best.weight ?? 0) ? row : best);

			if (hottest.offsetTop > box.clientHeight * 0.7)
				box.scrollTop = hottest.offsetTop - box.clientHeight / 3;
		}
	}
}
