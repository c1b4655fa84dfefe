// SPDX-License-Identifier: BSD-3-Clause
// The data, and what every part of the page uses. Names from the trace only ever become text nodes.
'use strict';

const byId = id => document.getElementById(id);
const [summary, timeline, graph] =
	['summary', 'timeline', 'graph'].map(id => JSON.parse(byId(id + '-data').textContent));

// By enum tcs_frame_kind.
const KINDS = ['function', 'inlined', 'system call', 'fault', 'interrupt', 'signal', 'untraced'];
const INLINED = 1, UNTRACED = 6;

/**
 * A function, or what stands for an exception. Only the graph's frames have a number and sums.
 * @typedef {object} Frame
 * @property {string} name as it is shown
 * @property {string} [full] the name, if that is longer
 * @property {string} [object]
 * @property {number} kind
 * @property {number} [number]
 * @property {number} [suspect] how many of its own instructions are
 */

/** @type {Frame[]} Frames count from 1 in the data. */
const allFrames = [{ name: '[small calls]', kind: UNTRACED }, ...graph.frames];

graph.frames.forEach((frame, i) => { frame.number = i + 1; });

/** @returns {Frame} The data names a function in place only if it is no frame of the graph. */
const frameOf = label => label.frame ? allFrames[label.frame] : label;
const fullName = frame => frame.full ?? frame.name;

// The two costs, and the members of a frame that hold them.
const COSTS = {
	instructions: { noun: 'instruction', heading: 'Instructions', self: 'self', total: 'total' },
	cycles: { noun: 'cycle', heading: 'Cycles', self: 'self_cycles', total: 'total_cycles' },
};

const threadNoun = graph.threads.some(thread => thread.task) ?
	new Set(graph.threads.map(thread => thread.tid)).size > 1 ? 'thread or task' : 'task' : 'thread';
const threadsNoun = threadNoun.replace(' or', 's and') + 's';

function element(tag, className, ...children) {
	const made = document.createElement(tag);

	if (className)
		made.className = className;
	made.append(...children.filter(child => child !== null && child !== undefined));
	return made;
}

function button(className, words, action) {
	const made = element('button', className, words);

	made.addEventListener('click', action);
	return made;
}

// Spreading a long list into append() would overflow the stack.
function fill(parent, children) {
	parent.replaceChildren();
	for (const child of children)
		parent.append(child);
	return parent;
}

const grouping = new Intl.NumberFormat('en');
const number = value => grouping.format(value);
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? '' : 's'}`;
const sum = (items, valueOf) => items.reduce((total, item) => total + valueOf(item), 0);
const most = (items, valueOf) => items.reduce((best, item) => Math.max(best, valueOf(item)), 0);
const sentence = parts => parts.filter(Boolean).join(' \u00b7 ');

function percent(part, whole) {
	const share = whole ? 100 * part / whole : 0;

	return share && share < 0.05 ? '<0.1%' : share.toFixed(1) + '%';
}

const numberCell = value => element('td', 'number', value === null ? '' : number(value));

// A count and its share. The bar is full at `fullest`.
function costCell(part, whole, fullest = whole) {
	const share = element('span', 'share', part ? percent(part, whole) : '');

	share.style.setProperty('--share', (fullest ? 100 * part / fullest : 0) + '%');
	return element('td', 'number', element('span', 'count', part === null ? '' : number(part)), share);
}

// A heading that begins with "#" is over numbers.
function table(className, headings, rows) {
	const cells = headings.map(text => text[0] === '#' ?
		element('th', 'number', text.slice(1)) : element('th', text === 'Object' ? 'object' : '', text));

	return element('table', className, element('thead', '', element('tr', '', ...cells)),
		fill(element('tbody'), rows));
}

// Code without a name is known by its object and address.
const UNNAMED = /\+0x[0-9a-f]+$/;

/** @returns {number} Where a name's last part begins, after its namespaces, classes or object; or 0. */
function lastPartOf(name) {
	let start = 0, depth = 0;

	for (let i = 0; i < name.length; i++) {
		depth += '<({['.includes(name[i]) - '>)}]'.includes(name[i]);
		if (!depth && name.startsWith('::', i))
			start = i + 2;
		if (!depth && i === start && /^operator\b/.test(name.slice(i, i + 9)))
			break;
	}
	return start || Math.max(name.search(UNNAMED), 0);
}

// Where room is short, a qualified name loses its scopes first: many functions share those.
function nameElement(frame) {
	const cut = lastPartOf(frame.name);
	const made = element('span', 'qualified', cut ? element('span', 'scopes', frame.name.slice(0, cut)) : null,
		element('span', '', frame.name.slice(cut)));

	made.title = fullName(frame);
	return made;
}

function sourceName(source) {
	if (source.cpu !== undefined)
		return 'CPU ' + source.cpu;
	return source.id ? `ID 0x${source.id.toString(16)} of ${source.buffer}` : source.buffer;
}

function threadName(thread) {
	if (thread.task !== undefined)
		return thread.task + (thread.tid ? ', thread ' + thread.tid : '');
	if (thread.tid === undefined)
		return thread.command ?? sourceName(thread);
	// Every CPU has a thread 0 of its own.
	return `${thread.command ?? 'thread'} ${thread.tid}` + (thread.tid ? '' : ', ' + sourceName(thread));
}

// Objects and their instructions, hottest first. The hottest few have colours of their own.
const objects = (() => {
	const costs = new Map();

	for (const { object, self } of graph.frames)
		if (object !== undefined)
			costs.set(object, (costs.get(object) ?? 0) + self);
	return [...costs].sort((a, b) => b[1] - a[1]);
})();
const HUES = [28, 208, 140, 48, 178, 345], OTHER_HUE = 90, EXCEPTION_HUE = 268;
const hues = new Map(objects.slice(0, HUES.length).map(([name], i) => [name, HUES[i]]));

const shade = (hue, lightness = 72) => `hsl(${hue} 72% ${lightness}%)`;

function colourOf(frame) {
	if (!frame.colour) {
		const hue = frame.object === undefined ? EXCEPTION_HUE :
			hues.get(frame.object) ?? OTHER_HUE;
		let hash = 0;

		for (let i = 0; i < frame.name.length; i++)
			hash = (hash * 31 + frame.name.charCodeAt(i)) % 9973;
		frame.colour = frame.kind === UNTRACED ? '#c3c8d1' :
			shade(hue + hash % 13 - 6, frame.kind === INLINED ? 85 : 68 + hash % 8);
	}
	return frame.colour;
}

function swatch(colour) {
	const made = element('span', 'swatch');

	made.style.background = colour;
	return made;
}

const describe = frame => sentence([frame.object, frame.kind && KINDS[frame.kind]]);

const SUSPECT_MARK = '\u26a0';

/** @returns {string[]} What a reader must know before trusting the frame's figures. */
const caveats = frame => [
	frame.suspect && `${SUSPECT_MARK} ${number(frame.suspect)} of this function's ` +
		`${counted(frame.self, 'instruction')} ${frame.suspect === 1 ? 'is' : 'are'} suspect.`,
	frame.guessed && 'Where it begins and ends is a guess.',
	frame.starts && `The trace starts in it ${number(frame.starts)} times.`,
].filter(Boolean);
