#pragma once

#include <functional>
#include <string>
#include <vector>

#include "reweld/script/layout_script.h"

// The files that options name, other than scripts. Each has the limits of text_file.h.
namespace reweld {

// Calls `visit` for each line that holds more than white space and a comment, without those. Errors that it throws
// get the file and the line in front.
void for_each_listed_line(const std::string& path, const std::function<void(std::string_view)>& visit);

struct ListedCall {
  std::string caller;
  std::string callee;
  u64 count = 0;
};

// Each line is `CALLER CALLEE COUNT`.
std::vector<ListedCall> read_call_graph(const std::string& path);

// GNU ld's form is a list of output sections, as in SECTIONS. gold's is a section's name or pattern on each line, and
// gives one rule without a name.
std::vector<OutputSectionRule> read_section_order(const std::string& path);

}  // namespace reweld
