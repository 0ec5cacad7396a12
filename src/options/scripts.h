#pragma once

#include <string>
#include <vector>

#include "reweld/options/options.h"
#include "reweld/script/layout_script.h"

namespace reweld {

// Reads a script that -T names, and returns its inputs, which inherit the flags of `position`.
std::vector<InputArgument> read_linker_script(Options& options, std::string_view name, const InputArgument& position);
void read_version_script(Options& options, std::string_view name);
void read_dynamic_list(Options& options, std::string_view name);
void define_symbol(Options& options, std::string_view assignment);

// Replaces a leading `=` or `$SYSROOT`.
std::string expand_sysroot(const Options& options, std::string_view path);

}  // namespace reweld
