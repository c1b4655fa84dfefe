// SPDX-License-Identifier: BSD-3-Clause
/* Folding demangled names, and matching them with what users type. */
#define put_bytes put_bytes_of_simulator
#include "suite.h"
#undef put_bytes

#include <stdlib.h>

#include "export/names.h"
#include "image/functions/patterns.h"

static const struct {
	const char *full, *folded;
} foldings[] = {
	{ "ns::Box<unsigned long>::get(char const*) const", "ns::Box<...>::get(...) const" },
	{ "std::pair<a, b> make<long, char>(long&&)", "make<...>(...)" },
	{ "(anonymous namespace)::name[abi:cxx11](double)", "name(...)" },
	{ "bool operator< <Thing>(Thing const&, Thing const&)", "operator< <...>(...)" },
	{ "Stream<char>::operator<<(Stream<char>& (*)(Stream<char>&))",
	  "Stream<...>::operator<<(...)" },
	{ "Ptr<Thing>::operator->() const", "Ptr<...>::operator->() const" },
	{ "operator new[](unsigned long)", "operator new[](...)" },
	{ "run(double)::{lambda(long)#1}::operator()(long) const",
	  "run(...)::{lambda(...)#1}::operator()(...) const" },
	{ "decltype ({parm#1}->size()) size<Thing*>(Thing*)", "size<...>(...)" },
	{ "enable_if<(N)<(3), void>::type small<Thing>(Thing)", "small<...>(...)" },
	{ "int (*pick<Thing>(Thing*))(std::string)", "pick<...>(...)" },
	{ "int (*(*ns::twice<Thing>(Thing*))(int))(long)", "ns::twice<...>(...)" },
	{ "int (Box<char*>::*member<Thing>(Thing*))(int) const", "member<...>(...)" },
	{ "char const (&table<Thing>(Thing*)) [3]", "table<...>(...)" },
	{ "non-virtual thunk to Box<long>::~Box()", "non-virtual thunk to Box<...>::~Box()" },
	{ "step(Thing*) [clone .cold]", "step(...) [clone .cold]" },
	{ "<alloc::vec::Vec<Thing> as core::ops::Drop>::drop",
	  "<alloc::vec::Vec<...> as core::ops::Drop>::drop" },
	{ "net/http.(*Server).Serve", "net/http.(*Server).Serve" },
	{ "broken<<(", "broken<<(" },
};

START_TEST(a_folded_name_selects_its_function)
{
	struct short_names names = { 0 };
	struct writer out = { .short_names = &names }, scratch = { 0 };

	ck_assert_str_eq(tcsi_shown_name(&out, foldings[_i].full), foldings[_i].folded);
	for (size_t i = 0; i < COUNT_OF(foldings); i++)
		ck_assert_int_eq(tcsi_name_matches(foldings[i].full, foldings[_i].folded, &scratch),
				 i == (size_t)_i);
	tcsi_short_names_clear(&names);
	free(scratch.text.items);
}

START_TEST(functions_that_fold_alike_stay_apart)
{
	static const char *const full[] = { "Box<long>::get(char*)", "Box<long>::get(double)",
					    "Box<char>::get(double)", "f(A<B<C<D<long> > > >)",
					    "f(A<B<C<D<char> > > >)" };
	struct short_names names = { 0 };
	struct writer out = { .short_names = &names }, scratch = { 0 };

	/* A report expects its names, and a stream does not. */
	for (size_t i = 0; _i && i < COUNT_OF(full); i++)
		tcsi_expect_name(&out, full[i]);
	for (size_t i = 0; i < COUNT_OF(full); i++) {
		const char *shown = tcsi_shown_name(&out, full[i]);

		for (size_t j = 0; j < i; j++)
			ck_assert_str_ne(shown, tcsi_shown_name(&out, full[j]));
		for (size_t j = 0; _i && j < COUNT_OF(full); j++)
			ck_assert_int_eq(tcsi_name_matches(full[j], shown, &scratch), i == j);
	}
	ck_assert_str_eq(tcsi_shown_name(&out, full[0]),
			 _i ? "Box<...>::get(char*)" : "Box<...>::get(...)");
	tcsi_short_names_clear(&names);
	free(scratch.text.items);
}

static const struct {
	const char *name, *pattern;
	bool matches;
} typed[] = {
	{ "Box<int>::get() const", "Box::get", true },
	{ "Box<int>::get() const", "Box<long>::get", false },
	{ "Box<int>::getter()", "Box::get", false },
	{ "Box<Box<int> >::get()", "Box<Box<int>>::get", true },
	{ "int max<int>(int, int)", "max", true },
	{ "run()::{lambda()#1}::operator()() const", "run", false },
	{ "int (*pick<long>(long))(std::string)", "pick", true },
	{ "int (*pick<long>(long))(std::string)", "pi*", true },
	{ "int (*pick<long>(long))(std::string)", "pick<int>", false },
	{ "parse.part.0", "parse", true },
	{ "parse.part.0.cold", "parse.part.0", true },
	{ "parse.1", "parse", true },
	{ "runtime.memmove.abi0", "runtime.memmove", true },
	{ "parse@plt", "parse", false },
	{ "main.main.func1", "main.main", false },
	{ "main.main", "main", false },
	{ "main.run.func1.2", "main.run.func1", false },
	{ "sqlite3_step", "sqlite3_*", true },
	{ "sqlite3_step@plt", "sqlite3_*", false },
	{ "Box<long>::get() const", "Box<*>::get", true },
	{ "Box<long>::getter()", "Box<*>::get", false },
	{ "operator new[](unsigned long)", "operator new*", true },
	{ "handler2", "handler[0-9]", true },
	{ "read(Parser&)", "*Parser*", false },
	{ "put(char**)", "put(char*)", false },
	{ "Ptr::operator*=(int)", "Ptr::operator*", false },
	{ "[syscall write]", "[syscall *]", true },
	{ "[IRQ]", "[IRQ]", true },
	{ "I", "[IRQ]", false },
};

START_TEST(what_is_typed_matches_only_what_was_meant)
{
	struct writer scratch = { 0 };

	ck_assert_msg(tcsi_name_matches(typed[_i].name, typed[_i].pattern, &scratch) ==
			      typed[_i].matches,
		      "%s with %s", typed[_i].name, typed[_i].pattern);
	free(scratch.text.items);
}

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, a_folded_name_selects_its_function, 0, COUNT_OF(foldings));
	tcase_add_loop_test(tests, functions_that_fold_alike_stay_apart, 0, 2);
	tcase_add_loop_test(tests, what_is_typed_matches_only_what_was_meant, 0, COUNT_OF(typed));
}
