// SPDX-License-Identifier: BSD-3-Clause
/* Methods that have several symbols. For AArch64, without a library. */
volatile int sink;

struct Base {
	virtual ~Base()
	{
		sink = 1;
	}

	static void operator delete(void *)
	{
	}
};

struct Other {
	virtual int get()
	{
		return 0;
	}
};

struct Both : Base, Other {
	int value = sink;

	~Both() override
	{
		sink = 2;
	}

	int get() override
	{
		return value;
	}

	static void *operator new(__SIZE_TYPE__)
	{
		static void *memory[4];

		return memory;
	}
};

template <class T> void store()
{
	sink = sizeof(T);
}

template void store<char>();
template void store<long>();

extern "C" void start()
{
	Both *both = new Both;
	Other *volatile other = both;
	Base *volatile base = both;

	sink = other->get();
	sink = other->get();
	delete base;
	store<int>();
	__asm__ volatile("mov x0, 0; mov x8, 93; svc 0"); /* exit */
}
