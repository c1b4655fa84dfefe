// SPDX-License-Identifier: BSD-3-Clause
extern "C" {
#include "inlined.h"
}

namespace lamps
{
template <typename T> struct lamp {
	T level;

	__attribute__((always_inline)) void raise(T step)
	{
		level += step;
		pulse(level);
	}
};
} // namespace lamps

void from_afar(int times)
{
	lamps::lamp<long> lamp = { port };

	while (times--)
		lamp.raise(port);
}
