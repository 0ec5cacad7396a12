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

// If scripts only give symbols simple values, moves those to Options::assignments, so that the link can be incremental.
void simplify_layout_script(Options& options);
// The way back, for when a later script needs the evaluator after all.
ScriptAssignment as_script_assignment(const SymbolAssignment& simple);

// Replaces a leading `=` or `$SYSROOT`.
std::string expand_sysroot(const Options& options, std::string_view path);

// Unknown for a format that reweld cannot write.
Machine machine_of_format(std::string_view format);

}  // namespace reweld
