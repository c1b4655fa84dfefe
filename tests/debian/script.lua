-- SPDX-License-Identifier: BSD-3-Clause
local words = {}
for word in ("the quick brown fox jumps over the lazy dog"):gmatch("%a+") do words[#words + 1] = word:upper() end
table.sort(words, function(a, b) return a > b end)
local function fibonacci(n) return n < 2 and n or fibonacci(n - 1) + fibonacci(n - 2) end
local squares = coroutine.wrap(function() for i = 1, 3 do coroutine.yield(i * i) end end)
print(table.concat(words, " "), fibonacci(8), squares(), squares(), pcall(error, "caught"))
print(string.format("%5.2f", math.sqrt(2)))
