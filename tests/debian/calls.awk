# SPDX-License-Identifier: BSD-3-Clause
# awk -f calls.awk FUNCTIONS STACK-POINTERS: each function that QEMU ran, with its calls and its
# inclusive cost. It goes by registers alone, and reads no code. FUNCTIONS has lines
# "START END NAME". Addresses stay text, with 16 digits.
function leave(    function_start) {
	function_start = called[depth--]
	if (!--active[function_start])
		total[function_start] += FNR - began[function_start]
}

NR == FNR {
	end["x" $1] = "x" $2
	name["x" $1] = $3
	next
}
{
	pc = "x" $1
	sp = "x" $2
	# longjmp() restores the stack pointer, and then jumps to the link register.
	if (depth && sp > stack[depth] && pc == "x" $3)
		while (depth && sp >= stack[depth])
			leave()
	while (depth && pc == back[depth] && sp == stack[depth])
		leave()
	# A jump to a function's own start is a loop.
	if (pc in end && (last < pc || last >= end[pc] || sp != stack[depth])) {
		calls[pc]++
		called[++depth] = pc
		back[depth] = "x" $3
		stack[depth] = sp
		if (!active[pc]++)
			began[pc] = FNR
	}
	last = pc
}
END {
	for (pc in calls)
		print name[pc], calls[pc], total[pc] + (active[pc] ? FNR + 1 - began[pc] : 0)
}
