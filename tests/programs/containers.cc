// SPDX-License-Identifier: BSD-3-Clause
// The standard library's templates, whose names are long and alike.
#include <map>
#include <regex>
#include <string>
#include <vector>

template <class T> struct Box {
	T value;
	__attribute__((noinline)) T get() const
	{
		return value;
	}
};

int main(int argc, char **)
{
	std::map<std::string, std::vector<std::string>> words;
	std::map<int, std::string> numbers;
	std::smatch match;
	const std::string text = "key=42";

	if (std::regex_match(text, match, std::regex("([a-z]+)=([0-9]+)")))
		words[match[1]].push_back(match[2]);
	numbers[Box<int>{ argc }.get()] = Box<std::string>{ text }.get();
	return words.size() != numbers.size();
}
