function offerCosts(box) {
	const buttons = Object.entries(COSTS).map(([cost, { heading }]) => {
		const made = button('', heading, () => setView({ cost }));

		onView(['cost'], () => made.setAttribute('aria-pressed', view.cost === cost));
		return made;
	});

	fill(box, buttons).hidden = !graph.cycle_counts;
}

showHeading();
showHealth();
document.querySelectorAll('.costs').forEach(offerCosts);
// First, since the other listeners use the search.
listenToSearch();
new Flame();
new Timeline();
new FunctionTable();
new Detail();
followUrl();
