// SPDX-License-Identifier: BSD-3-Clause
namespace shapes
{
template <typename T> struct box {
	T side;
	T area() const;
};

template <typename T> T box<T>::area() const
{
	return side * side;
}

template struct box<int>;
template struct box<double>;

int outside(const char *name, long size);
int copy(int value) __asm__("_ZN6shapes4copyEi.constprop.0");

int copy(int value)
{
	return outside("copy", value) + 1;
}
} // namespace shapes

extern "C" int f(void)
{
	return 1;
}
