// The timeline: a row for each CPU, then each thread's calls.
const AXIS = 22, GUTTER = 150, TRACK_GAP = 5, FOLDED_ROWS = 10;
const [START, END, DEPTH, LABEL, INSTRUCTIONS, FROM, TO, WHOLE, MEASURED] = Array(9).keys();

// `precision` is the smallest difference that must show.
function duration(nanoseconds, precision = nanoseconds / 200, size = nanoseconds) {
	const [unit, name] = [[1e9, 's'], [1e6, 'ms'], [1e3, '\u00b5s']]
		.find(([unit]) => size >= unit) ?? [1, 'ns'];
	const digits = Math.max(0, Math.ceil(Math.log10(unit / Math.max(precision, 1))));

	return `${(nanoseconds / unit).toFixed(digits)} ${name}`;
}

const amount = (value, timed) => timed ? duration(value) : counted(Math.round(value), 'instruction');

class Timeline {
	constructor() {
		// Without thread IDs, a CPU's row would only repeat the one with its calls.
		const hasThreads = timeline.tracks.some(track => track.tid !== undefined || track.task);
		const tracks = timeline.tracks.filter(track => track.slices.length && (hasThreads || !track.is_cpu));
		const work = track => track.work ??= sum(track.slices, slice => slice[DEPTH] ? 0 : slice[INSTRUCTIONS]);
		const threads = tracks.filter(track => !track.is_cpu).sort((a, b) => work(b) - work(a));

		timeline.tracks.forEach((track, i) => {
			track.name = track.is_cpu ? sourceName(track) : threadName(track);
			track.colour = `hsl(${(170 + i * 137.5) % 360} 48% 68%)`;
			track.folded = threads.length > 1;
		});
		this.tracks = [...tracks.filter(track => track.is_cpu).sort((a, b) => (a.cpu ?? 0) - (b.cpu ?? 0)),
			...threads];
		this.length = Math.max(timeline.length, 1);
		this.chart = new Chart('timeline-chart', 22 * ROW, this);
		this.showNote();
		this.show(0, this.length);
		this.listenToPointer();
		byId('timeline-in').addEventListener('click', () => this.scale(0.5));
		byId('timeline-out').addEventListener('click', () => this.scale(2));
		byId('timeline-reset').addEventListener('click', () => this.show(0, this.length));
		changes.addEventListener('search', () => this.chart.draw());
		this.chart.onKeys({
			'Escape': () => this.show(0, this.length),
			'+': () => this.scale(0.5),
			'-': () => this.scale(2),
			'ArrowLeft': () => this.show(this.start - this.span / 8, this.span),
			'ArrowRight': () => this.show(this.start + this.span / 8, this.span),
		});
	}

	showNote() {
		byId('timeline-note').textContent = [
			timeline.timed ? 'Times between timestamps are interpolated.' :
				'The trace gives no times, so the axis counts instructions.',
			timeline.left_out && `Left out: ${counted(timeline.left_out, 'slice')} under ` +
				`${amount(timeline.shortest, timeline.shortest_timed)}.`,
			'Click or Ctrl+wheel to zoom, drag to pan.',
		].filter(Boolean).join(' ');
	}

	listenToPointer() {
		const { chart } = this, { canvas } = chart;
		let grip = null;

		canvas.addEventListener('wheel', event => {
			if (!event.ctrlKey && !event.metaKey)
				return;
			event.preventDefault();
			this.scale(Math.exp(Math.max(-0.5, Math.min(0.5, event.deltaY / 200))),
				Math.max(0, chart.pointOf(event).x - GUTTER) / this.room());
		}, { passive: false });
		canvas.addEventListener('pointerdown', event => {
			grip = { x: event.clientX, start: this.start };
			this.dragged = false;
		});
		addEventListener('pointermove', event => {
			if (!grip || !event.buttons)
				return;
			this.dragged ||= Math.abs(event.clientX - grip.x) > 3;
			if (this.dragged)
				this.show(grip.start + (grip.x - event.clientX) * this.span / this.room(), this.span);
		});
		addEventListener('pointerup', () => { grip = null; });
	}

	room() {
		return Math.max(this.chart.width - GUTTER, 1);
	}

	clamp(span) {
		return Math.min(Math.max(span, 10), this.length);
	}

	// The point that lies `fixed` of the way across stays where it is.
	scale(factor, fixed = 0.5) {
		const span = this.clamp(this.span * factor);

		this.show(this.start + (this.span - span) * fixed, span);
	}

	show(start, span) {
		this.span = this.clamp(span);
		this.start = Math.max(0, Math.min(start, this.length - this.span));
		byId('timeline-reset').disabled = byId('timeline-out').disabled = this.span === this.length;
		byId('timeline-status').textContent =
			(this.span < this.length ? amount(this.span, timeline.timed) + ' of ' : '') +
			amount(timeline.length, timeline.timed);
		this.chart.draw();
	}

	rowsOf(track) {
		return track.folded ? Math.min(track.depth, FOLDED_ROWS) : track.depth;
	}

	height() {
		return AXIS + sum(this.tracks, track => this.rowsOf(track) * ROW + TRACK_GAP);
	}

	xOf(place) {
		return GUTTER + (place - this.start) * this.room() / this.span;
	}

	paintAxis() {
		const { chart } = this, rough = this.span * 130 / this.room();
		const power = 10 ** Math.floor(Math.log10(Math.max(rough, 1)));
		const step = power * [1, 2, 5, 10].find(times => times * power >= rough);
		const end = this.start + this.span;

		chart.boxes.push({ item: {}, x: 0, y: chart.top, width: chart.width });
		chart.rectangle(0, chart.top, chart.width, AXIS - 2, chart.colours.card);
		chart.text(timeline.timed ? 'time' : 'instructions', 0, chart.top, GUTTER, chart.colours.quiet);
		for (let tick = Math.ceil(this.start / step) * step; tick <= end; tick += step) {
			const x = Math.round(this.xOf(tick));
			const words = timeline.timed ? duration(tick, step, end) : number(tick);

			chart.rectangle(x, chart.top + 3, 1, AXIS - 5, chart.colours.rule);
			if (x + 4 + chart.context.measureText(words).width < chart.width)
				chart.text(words, x + 4, chart.top, 125, chart.colours.quiet);
		}
	}

	paintSlices(track, top) {
		const { chart } = this, rows = this.rowsOf(track), end = this.start + this.span;
		const reached = []; // by depth: of many slices in one pixel, only the first is drawn

		for (const slice of track.slices) {
			const depth = slice[DEPTH], y = top + depth * ROW;

			if (slice[START] > end)
				break;
			if (slice[END] < this.start || depth >= rows || !chart.shows(y))
				continue;
			const left = Math.max(this.xOf(slice[START]), GUTTER);
			const right = Math.max(Math.min(this.xOf(slice[END]), chart.width), left + 0.7);
			const label = (track.is_cpu ? timeline.tracks : timeline.labels)[slice[LABEL]];
			const faint = Boolean(state.search) && !track.is_cpu && !matches(label);

			if (right < reached[depth] + 0.7 && (faint || !state.search))
				continue;
			reached[depth] = right;
			chart.box({ track, slice, label }, left, y, right - left,
				{ label: label.name, colour: colourOf(label), faint, outlined: slice === this.chosen });
		}
	}

	paint() {
		const { chart } = this;
		let top = AXIS;

		for (const track of this.tracks) {
			const height = this.rowsOf(track) * ROW, deep = track.depth > FOLDED_ROWS;

			if (top + height > chart.top && top < chart.top + chart.height) {
				const y = Math.min(Math.max(top, chart.top + AXIS), top + height - ROW);

				chart.rectangle(0, top, chart.width, height - 1, chart.colours.page);
				if (!track.is_cpu && this.tracks[0].is_cpu)
					chart.rectangle(0, top, 4, height - 1, track.colour);
				chart.text(track.name, 10, y, GUTTER - 14, chart.colours.text);
				chart.boxes.push({ item: { track }, x: 0, y, width: GUTTER });
				if (deep && y + 2 * ROW <= top + height) {
					chart.text(track.folded ? `show all ${number(track.depth)} levels` : 'show fewer levels',
						10, y + ROW, GUTTER - 14, chart.colours.accent);
					chart.boxes.push({ item: { track, folds: true }, x: 0, y: y + ROW, width: GUTTER });
				}
				this.paintSlices(track, top);
			}
			top += height + TRACK_GAP;
		}
		this.paintAxis();
	}

	tip({ track, slice, label }) {
		if (!slice)
			return [track?.name];
		return [
			label.name,
			!track.is_cpu && describe(label),
			timeline.timed && duration(slice[END] - slice[START]) + (slice[MEASURED] ? '' : ', interpolated'),
			counted(slice[INSTRUCTIONS], 'instruction'),
			!track.is_cpu && !slice[WHOLE] && 'Its entry or its exit is not in the trace.',
		];
	}

	click({ track, slice, label, folds }) {
		if (folds) {
			track.folded = !track.folded;
			this.chart.draw();
		}
		if (!slice || this.dragged)
			return;
		const span = this.clamp((slice[END] - slice[START]) * 1.1);
		const same = graph.frames.filter(frame => ['name', 'object', 'kind']
			.every(member => frame[member] === label[member]));

		this.chosen = slice;
		track.folded = false;
		this.show((slice[START] + slice[END] - span) / 2, span);
		fill(byId('timeline-choice'), ['To list this slice, add to the same input and options: ',
			element('code', '', `csdecode --from ${slice[FROM]}i --to ${slice[TO]}i`)]);
		if (same.length === 1)
			change('chosen', same[0]);
	}
}
