// SPDX-License-Identifier: BSD-3-Clause
// The data, and what every part of the page uses. Names from the trace only ever become text nodes.
'use strict';

const byId = id => document.getElementById(id);
const [summary, timeline, graph] =
	['summary', 'timeline', 'graph'].map(id => JSON.parse(byId(id + '-data').textContent));

// By enum tcs_frame_kind.
const KINDS = ['function', 'inlined', 'system call', 'fault', 'interrupt', 'signal', 'untraced'];
const INLINED = 1, UNTRACED = 6;

// Frames count from 1 in the data.
const frames = [{ name: '[small calls]', kind: UNTRACED }, ...graph.frames];

// What the parts share. They listen for the names of the members.
const state = { search: null, chosen: null };
const changes = new EventTarget();

function change(member, value) {
	state[member] = value;
	changes.dispatchEvent(new Event(member));
}

function element(tag, className, ...children) {
	const made = document.createElement(tag);

	if (className)
		made.className = className;
	made.append(...children.filter(child => child !== null && child !== undefined));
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

// The bar is full at `fullest`.
function shareCell(part, whole, fullest = whole) {
	const cell = element('td', 'number share', part ? percent(part, whole) : '');

	cell.style.setProperty('--share', (fullest ? 100 * part / fullest : 0) + '%');
	return cell;
}

// A heading that begins with "#" is over numbers.
function table(className, headings, rows) {
	const cells = headings.map(text => text[0] === '#' ?
		element('th', 'number', text.slice(1)) : element('th', '', text));

	return element('table', className, element('thead', '', element('tr', '', ...cells)),
		fill(element('tbody'), rows));
}

function sourceName(source) {
	if (source.cpu !== undefined)
		return 'CPU ' + source.cpu;
	return source.id ? `${source.buffer}, ID 0x${source.id.toString(16)}` : source.buffer;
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

// Tested once for each search, however many boxes bear the name.
function matches(frame) {
	if (frame.tested !== state.search) {
		frame.tested = state.search;
		frame.found = state.search !== null && frame !== frames[0] && state.search(frame.name);
	}
	return frame.found;
}
