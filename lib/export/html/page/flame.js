// The flame graph. A caller comes before its callees in `nodes`, so nothing here recurses.
const NARROWEST = 0.4; // pixels

class Flame {
	constructor() {
		const all = { frame: { name: 'all', kind: UNTRACED }, depth: 0, callees: [] };

		this.nodes = [all];
		for (const [callerNumber, frame] of graph.nodes) {
			const caller = this.nodes[callerNumber];
			const node = { caller, frame: frames[frame], depth: caller.depth + 1, callees: [] };

			caller.callees.push(node);
			this.nodes.push(node);
		}
		this.all = all;
		this.chart = new Chart('flame-chart', 22 * ROW, this);
		this.offerThreads();
		this.showLegend();
		this.chooseThread();
		byId('flame-reset').addEventListener('click', () => this.zoom(all));
		changes.addEventListener('search', () => this.zoom(this.focus));
		changes.addEventListener('chosen', () => this.chart.draw());
		this.chart.onKeys({
			Escape: () => this.zoom(all),
			ArrowUp: () => this.step(this.focus.caller),
			ArrowDown: () => this.step(this.focus.callees[0]),
			ArrowLeft: () => this.step(this.sibling(-1)),
			ArrowRight: () => this.step(this.sibling(1)),
		});
	}

	offerThreads() {
		const menu = byId('thread');

		fill(menu, [new Option('All threads', -1), ...[...graph.threads]
			.sort((a, b) => b.instructions - a.instructions)
			.map(thread => new Option(`${threadName(thread)} ` +
				`(${percent(thread.instructions, graph.instructions)})`, thread.number))]);
		menu.hidden = graph.threads.length < 2;
		menu.addEventListener('change', () => this.chooseThread());
	}

	showLegend() {
		const has = test => graph.frames.some(test);
		const entries = [...hues].map(([name, hue]) => [shade(hue), name]);

		if (objects.length > hues.size)
			entries.push([shade(OTHER_HUE), 'other objects']);
		if (has(frame => frame.kind > INLINED && frame.kind < UNTRACED))
			entries.push([shade(EXCEPTION_HUE), 'system call or exception']);
		if (has(frame => frame.kind === INLINED))
			entries.push([shade(HUES[0], 85), 'paler: inlined']);
		fill(byId('legend'), entries.map(([colour, words]) => element('span', '', swatch(colour), words)));
		byId('flame-note').textContent = 'Width is instructions, not time. Click to zoom.' +
			(graph.smallest > 1 ? ` Stacks under ${counted(graph.smallest, 'instruction')} ` +
				`are joined as ${frames[0].name}.` : '');
	}

	chooseThread() {
		const wanted = Number(byId('thread').value), { nodes } = this;

		for (const node of nodes)
			node.self = node.total = node.calls = node.start = 0;
		for (const [node, thread, self, calls] of graph.costs) {
			if (wanted >= 0 && thread !== wanted)
				continue;
			nodes[node].self += self;
			nodes[node].total += self;
			nodes[node].calls += calls;
		}
		for (let i = nodes.length - 1; i; i--)
			nodes[i].caller.total += nodes[i].total;
		for (const node of nodes) {
			let { start } = node;

			for (const callee of node.callees.sort((a, b) => b.total - a.total)) {
				callee.start = start;
				start += callee.total;
			}
		}
		this.rows = 0;
		this.zoom(this.all);
	}

	sibling(direction) {
		const others = this.focus.caller?.callees ?? [];

		return others[others.indexOf(this.focus) + direction];
	}

	step(node) {
		if (node?.total)
			this.click(node);
	}

	// Under nested matches, each instruction counts once.
	matched() {
		const waiting = [this.focus];
		let total = 0;

		for (let node; (node = waiting.pop());) {
			if (node !== this.all && matches(node.frame))
				total += node.total;
			else
				node.callees.forEach(callee => waiting.push(callee));
		}
		return total;
	}

	zoom(focus) {
		const least = focus.total * NARROWEST / Math.max(this.chart.canvas.clientWidth, 1);
		const found = state.search ? this.matched() : 0;

		this.focus = focus;
		this.visible = [focus];
		for (const node of this.visible)
			for (const callee of node.callees)
				if (callee.total > least)
					this.visible.push(callee);
		// It never shrinks, so the page stays still under the pointer.
		this.rows = Math.max(this.rows, this.visible[this.visible.length - 1].depth + 1);
		byId('flame-reset').disabled = focus === this.all;
		byId('flame-status').textContent = sentence([
			state.search && `Matches: ${graph.smallest > 1 ? 'at least ' : ''}` +
				`${counted(found, 'instruction')}, ${percent(found, focus.total)} of the view`,
			focus !== this.all && `${focus.frame.name}: ${this.cost(focus.total)}`,
		]);
		this.chart.draw();
		if (!this.chart.shows(focus.depth * ROW))
			this.chart.frame.scrollTop = (focus.depth - 2) * ROW;
	}

	cost(instructions) {
		return `${counted(instructions, 'instruction')} (${percent(instructions, this.all.total)})`;
	}

	height() {
		return this.rows * ROW;
	}

	paint() {
		const { chart, focus } = this, scale = chart.width / focus.total;
		const draw = (node, x, width, above) => {
			if (chart.shows(node.depth * ROW))
				chart.box(node, x, node.depth * ROW, width, {
					label: node.frame.name,
					colour: colourOf(node.frame),
					faint: state.search ? node === this.all || !matches(node.frame) : above,
					outlined: node.frame === state.chosen,
				});
		};

		for (let node = focus.caller; node; node = node.caller)
			draw(node, 0, chart.width, true);
		for (const node of this.visible)
			draw(node, (node.start - focus.start) * scale, node.total * scale, false);
	}

	tip(node) {
		const real = node.frame.total !== undefined;

		return [node.frame.name, real && describe(node.frame), 'Total: ' + this.cost(node.total),
			real && 'Self: ' + this.cost(node.self), node.calls && counted(node.calls, 'call')];
	}

	click(node) {
		this.zoom(node);
		if (node.frame.total !== undefined)
			change('chosen', node.frame);
	}
}
