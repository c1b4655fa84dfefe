// The search box.

/** @type {{test: ?function(string): boolean}} `test` is null unless a search is on. */
const search = { test: null };

// C++ names are full of a pattern's special characters, so a pattern needs its slashes.
function testFor(text) {
	if (/^\/.+\/$/.test(text)) {
		const pattern = new RegExp(text.slice(1, -1));

		return name => pattern.test(name);
	}
	return text ? name => name.toLowerCase().includes(text.toLowerCase()) : null;
}

/** @param {Frame} frame Tested once for each search, however many boxes bear the name. */
function matches(frame) {
	if (frame.tested !== search.test) {
		frame.tested = search.test;
		frame.found = search.test !== null && frame !== allFrames[0] &&
			[frame.name, fullName(frame)].some(search.test);
	}
	return frame.found;
}

function listenToSearch() {
	const field = byId('search'), message = byId('search-error');

	onView(['search'], () => {
		let complaint = '';

		search.test = null;
		try {
			search.test = testFor(view.search);
		} catch (error) {
			complaint = `${error.message}. Without the slashes, it is sought as plain text.`;
		}
		if (field.value !== view.search)
			field.value = view.search;
		field.setCustomValidity(complaint);
		message.textContent = complaint;
		message.hidden = !complaint;
	});
	field.addEventListener('input', () => setView({ search: field.value }, 'typing'));
	addEventListener('keydown', event => {
		if (event.key === '/' && event.target !== field) {
			event.preventDefault();
			field.focus();
		}
	});
}
