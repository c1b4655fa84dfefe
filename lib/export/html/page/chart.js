// Rows of boxes on a canvas that is only as large as what shows of it.
const ROW = 19;
const SUSPECT_COLOUR = '#c00000';
const TALLEST = 22 * ROW;

class Chart {
	/**
	 * @param {string} name what the IDs of its elements begin with
	 * @param {{height: Function, paint: Function, tip: Function, click: Function}} owner
	 */
	constructor(name, owner) {
		this.frame = byId(name + '-chart');
		this.more = byId(name + '-more');
		this.canvas = this.frame.querySelector('canvas');
		this.context = this.canvas.getContext('2d');
		this.owner = owner;
		this.boxes = [];
		this.width = this.canvas.clientWidth;
		this.frame.style.maxHeight = TALLEST + 'px';
		this.frame.addEventListener('scroll', () => this.draw());
		// Many systems hide scroll bars.
		this.more.addEventListener('click', () => { this.frame.scrollTop += TALLEST - 3 * ROW; });
		this.canvas.addEventListener('mousemove', event => this.hover(event));
		this.canvas.addEventListener('mouseleave', () => { byId('tip').hidden = true; });
		this.canvas.addEventListener('click', event => {
			const item = this.itemAt(event);

			if (item)
				owner.click(item);
			this.hover(event);
		});
		new ResizeObserver(() => {
			if (this.canvas.clientWidth !== this.width)
				this.draw();
		}).observe(this.frame);
		matchMedia('(prefers-color-scheme: dark)').addEventListener('change', () => this.draw());
	}

	draw() {
		const { canvas, context } = this;
		const style = getComputedStyle(canvas), full = this.owner.height();

		this.height = Math.min(full, TALLEST);
		canvas.parentNode.style.height = full + 'px';
		canvas.style.height = this.height + 'px';
		this.width = canvas.clientWidth;
		this.top = this.frame.scrollTop;
		this.colours = Object.fromEntries(['text', 'quiet', 'rule', 'card', 'page', 'accent']
			.map(name => [name, style.getPropertyValue('--' + name)]));
		canvas.width = this.width * devicePixelRatio;
		canvas.height = this.height * devicePixelRatio;
		context.scale(devicePixelRatio, devicePixelRatio);
		context.translate(0, -this.top);
		context.font = '12px ' + style.fontFamily;
		context.textBaseline = 'middle';
		this.boxes = [];
		this.owner.paint();
		this.more.hidden = full <= TALLEST;
		this.more.disabled = this.top + this.height >= full - 1;
	}

	// Scrolls to the row at `y`, unless it shows below the `covered` pixels at the top.
	reveal(y, covered = 0) {
		if (y < this.top + covered || y + ROW > this.top + this.height) {
			this.frame.scrollTop = y - TALLEST / 2;
			this.draw();
		}
	}

	shows(y) {
		return y + ROW > this.top && y < this.top + this.height;
	}

	rectangle(x, y, width, height, colour) {
		this.context.fillStyle = colour;
		this.context.fillRect(x, y, width, height);
	}

	// What does not fit loses its scopes and then its end, but an address its start.
	text(words, x, y, room, colour) {
		const { context } = this;
		const longest = Math.max(room / 2, 20), isAddress = UNNAMED.test(words);
		const cut = lastPartOf(words), last = words.slice(cut);
		let shown = words.slice(0, longest);

		for (let width; shown && (width = context.measureText(shown).width) > room;) {
			const length = Math.floor(Math.min(shown.length - 2, shown.length * room / width - 1));

			if (length < 2)
				return;
			if (isAddress || length >= last.length)
				shown = '\u2026' + words.slice(-length);
			else
				shown = last.slice(0, length) + '\u2026';
		}
		context.fillStyle = colour;
		context.fillText(shown, x, y + ROW / 2);
	}

	box(item, x, y, width, { frame, faint, outlined }) {
		const { context } = this;
		const inner = width > 3 ? width - 1 : width;

		this.boxes.push({ item, x, y, width });
		context.globalAlpha = faint ? 0.25 : 1;
		this.rectangle(x, y, inner, ROW - 1, colourOf(frame));
		if (frame.suspect)
			this.rectangle(x, y + ROW - 3, inner, 2, SUSPECT_COLOUR);
		context.globalAlpha = 1;
		if (width > 26)
			this.text(frame.name, x + 4, y, width - 8, faint ? this.colours.quiet : '#14181f');
		if (outlined && width > 3) {
			context.strokeStyle = this.colours.text;
			context.strokeRect(x + 0.5, y + 0.5, inner - 1, ROW - 2);
		}
	}

	pointOf(event) {
		const { left, top } = this.canvas.getBoundingClientRect();

		return { x: event.clientX - left, y: event.clientY - top + this.top };
	}

	// What was drawn last lies on top.
	itemAt(event) {
		const { x, y } = this.pointOf(event);

		for (let i = this.boxes.length; i--;) {
			const box = this.boxes[i];

			if (y >= box.y && y < box.y + ROW && x >= box.x && x < box.x + Math.max(box.width, 1))
				return box.item;
		}
		return null;
	}

	hover(event) {
		const item = this.itemAt(event), tip = byId('tip');
		const lines = item ? this.owner.tip(item).filter(Boolean) : [];
		const below = event.clientY + 16;

		this.canvas.style.cursor = lines.length ? 'pointer' : '';
		tip.hidden = !lines.length;
		fill(tip, lines.map(line => element('div', '', line)));
		tip.style.left = 0;
		tip.style.left = Math.max(0, Math.min(event.clientX + 12,
			document.documentElement.clientWidth - tip.offsetWidth - 8)) + 'px';
		tip.style.top = (below + tip.offsetHeight > innerHeight ?
			event.clientY - tip.offsetHeight - 8 : below) + 'px';
	}

	/** @param {Object<string, Function>} actions by the names of keys, which may follow "Shift+" */
	onKeys(actions) {
		this.canvas.addEventListener('keydown', event => {
			const action = (event.shiftKey && actions['Shift+' + event.key]) || actions[event.key];

			if (!action || event.ctrlKey || event.metaKey || event.altKey)
				return;
			event.preventDefault();
			action();
		});
	}
}

/** @returns {string[]} The lines with which a frame's tip begins. */
const tipHeading = frame => [frame.name, frame.full, describe(frame), ...caveats(frame)];
