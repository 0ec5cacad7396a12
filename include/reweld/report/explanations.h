#pragma once

#include <string>
#include <vector>

#include "reweld/layout/placement.h"

// Answers to why the output is as it is. Each function does nothing unless the options ask for it.
namespace reweld {

// The reference that loaded a lazy input.
struct Extraction {
  InputId extracted;
  InputId user;  // None if --undefined-glob matches the symbol.
  SymbolId symbol;
};

// In an order in which each user is loaded before what it extracts.
std::vector<Extraction> list_extractions(const Program& program);

// --why-extract and --print-archive-stats. They need no input open, and matter most when the link is about to fail.
void explain_extractions(const Program& program);

// These need every input open.
void explain_live_symbols(const Program& program);
void print_folded_sections(const Program& program);
void write_symbol_order(const Program& program, const Placement& placement);
void print_relative_relocations(const Program& program, const Placement& placement, Bytes image);

// To standard output if `path` is "-".
void write_explanation(const std::string& path, std::string_view text);

// --reproduce. `files` are all that the link reads.
void write_reproduction(const Options& options, std::span<const std::string> arguments,
                        std::span<const std::string> files);

}  // namespace reweld
