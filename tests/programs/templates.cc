// SPDX-License-Identifier: BSD-3-Clause
// Long names, one function inlined in two others, and a deep stack in each of two threads.
#include <map>
#include <pthread.h>
#include <string>

#define WHOLE __attribute__((noipa))
#define INLINED static inline __attribute__((always_inline))

using Stock = std::map<std::string, std::map<std::string, int>>;

static volatile unsigned sink;

extern "C" {

INLINED void stir(unsigned value)
{
	sink = sink * 3 + value;
}

INLINED void mix(unsigned value)
{
	sink = sink ^ value;
	stir(value);
}

WHOLE void busy_host(unsigned rounds)
{
	for (unsigned i = 0; i < rounds; i++) {
		sink = sink + sink * sink + i;
		if (i % 8 == 0)
			mix(i);
	}
}

WHOLE void quiet_host(unsigned rounds)
{
	for (unsigned i = 0; i < rounds; i++)
		mix(i);
}

WHOLE void needle()
{
	for (unsigned i = 0; i < 3000; i++)
		sink = i;
}

WHOLE void descend(unsigned levels)
{
	if (levels)
		descend(levels - 1);
	else
		needle();
	sink = levels;
}

WHOLE void *worker(void *)
{
	descend(40);
	return nullptr;
}
}

template <typename Map> struct Shelf {
	Map items;

	WHOLE void restock(const std::string &name, int count)
	{
		for (int i = 0; i < count; i++)
			items[name][std::to_string(i)] += i;
	}
};

int main()
{
	Shelf<Stock> shelf;
	pthread_t thread;

	pthread_create(&thread, nullptr, worker, nullptr);
	pthread_join(thread, nullptr);
	busy_host(800);
	quiet_host(60);
	shelf.restock("bolts", 20);
	descend(14);
}
