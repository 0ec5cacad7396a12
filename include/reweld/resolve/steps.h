#pragma once

#include "reweld/resolve/problems.h"
#include "reweld/resolve/program.h"

// The steps of resolution, in order. Those over symbols visit only the touched ones.
namespace reweld {

// Thrown by opening an object that holds a compiler's intermediate code.
struct NeedsPlugin {
  std::string input;
};

// Reads the fresh inputs and brings the xrefs up to date. Returns the symbols that lost a strong reference.
std::vector<SymbolId> open_fresh_inputs(Program& program);
// Opens an unchanged input. Does nothing if it is open already, or not loaded.
void reopen(Program& program, InputId id);

void load_needed_inputs(Program& program, std::span<const SymbolId> weakened);
void find_run_time_libraries(Program& program);
void choose_group_owners(Program& program);
void prepare_sections(Program& program);
void choose_winners(Program& program, Problems& problems);
bool claim_definitions(Program& program);
void derive_traits(Program& program);
void mark_live_sections(Program& program);
// What an assignment makes of a symbol. It has the type of the symbol that it is computed from, but not its size.
Definition assigned_definition(const Program& program, std::string_view name, std::string_view default_version,
                               const Definition& source);
// The name of the version of a symbol with Trait::implicit_version.
std::string_view implicit_version_of(const Program& program, SymbolId id);

}  // namespace reweld
