// What the reader has chosen to see. It is kept in the URL's fragment, and all parts follow it.
const TABS = ['Source', 'Instructions', 'Calls'];
const SORTS = ['name', 'object', 'calls', 'self', 'total'];

const isIndex = (value, list) => Number.isInteger(value) && value >= 0 && value < list.length;

/** For each member of the view, its first value and a test of one from a URL. */
const VIEW_MEMBERS = {
	search: ['', () => true],
	cost: ['instructions', name => name === 'cycles' && graph.cycle_counts],
	thread: [-1, wanted => graph.threads.some(thread => thread.number === wanted)],
	zoom: [0, node => isIndex(node - 1, graph.nodes)],
	function: [graph.frames.reduce((best, frame) => frame.self > best.self ? frame : best).number,
		frame => isIndex(frame - 1, graph.frames)],
	tab: [TABS[0], name => TABS.includes(name)],
	sort: ['self', name => SORTS.includes(name)],
	reverse: [0, flag => flag === 1],
	// The timeline's. A call is "TRACK.SLICE", and unfolded tracks are joined by dots too.
	start: [0, Number.isFinite],
	span: [0, Number.isFinite],
	call: ['', () => true],
	unfolded: ['', () => true],
};

const view = {};
const viewListeners = [];

/** Listeners are called in the order in which they were added, when one of their members changes. */
function onView(members, listener) {
	viewListeners.push([members, listener]);
}

/** @returns {boolean} whether anything changed */
function applyView(changes) {
	const changed = Object.keys(changes).filter(member => view[member] !== changes[member]);

	Object.assign(view, changes);
	for (const [members, listener] of viewListeners)
		if (members.some(member => changed.includes(member)))
			listener();
	return changed.length > 0;
}

function viewOfUrl() {
	const given = new URLSearchParams(location.hash.slice(1));

	return Object.fromEntries(Object.entries(VIEW_MEMBERS).map(([member, [first, isValid]]) => {
		const value = typeof first === 'number' ? Number(given.get(member)) : given.get(member);

		return [member, given.has(member) && isValid(value) ? value : first];
	}));
}

function urlOfView() {
	const url = new URL(location.href);

	url.hash = new URLSearchParams(Object.entries(view)
		.filter(([member, value]) => value !== VIEW_MEMBERS[member][0]));
	return url.href;
}

// Browsers refuse to change the URL as often as a drag would.
const URL_DELAY = 300; // ms
const lastStep = { gesture: null, timer: null };

function updateUrl() {
	if (lastStep.timer === null)
		return;
	clearTimeout(lastStep.timer);
	lastStep.timer = null;
	history.replaceState(null, '', urlOfView());
}

/**
 * @param {object} changes new values of some members
 * @param {string} [gesture] such as typing or dragging, which Back undoes in one step
 */
function setView(changes, gesture) {
	const continues = gesture && gesture === lastStep.gesture;

	if (!continues)
		updateUrl();
	if (!applyView(changes))
		return;
	lastStep.gesture = gesture;
	if (continues)
		lastStep.timer ??= setTimeout(updateUrl, URL_DELAY);
	else
		history.pushState(null, '', urlOfView());
}

function followUrl() {
	addEventListener('popstate', () => {
		clearTimeout(lastStep.timer);
		lastStep.timer = lastStep.gesture = null;
		applyView(viewOfUrl());
	});
	// Following a link to a section would replace the fragment.
	for (const link of document.querySelectorAll('header a'))
		link.addEventListener('click', event => {
			event.preventDefault();
			byId(link.hash.slice(1)).scrollIntoView();
		});
	applyView(viewOfUrl());
}
