// SPDX-License-Identifier: BSD-3-Clause
// Has a method, a closure and code that is inlined from another file.
package main

import "math/bits"

type sieve struct{ crossed []bool }

//go:noinline
func (s *sieve) each(visit func(int)) {
	for n := 2; n < len(s.crossed); n++ {
		if s.crossed[n] {
			continue
		}
		visit(n)
		for m := n * n; m < len(s.crossed); m += n {
			s.crossed[m] = true
		}
	}
}

func main() {
	total := 0
	s := sieve{make([]bool, 200)}
	s.each(func(n int) { total += int(bits.Reverse8(uint8(n))) })
	println(total)
}
