#pragma once

#include "reweld/resolve/problems.h"
#include "reweld/resolve/program.h"

// The steps of resolution, in order. Each reads the whole program, and changes only the parts that it is handed beside
// it. Those over symbols visit only the touched ones.
namespace reweld {

// Thrown by opening an object that holds a compiler's intermediate code.
struct NeedsPlugin {
  std::string input;
};

// Reads the new and changed inputs, and brings the xrefs up to date. Returns the symbols that lost a strong reference.
std::vector<SymbolId> open_fresh_inputs(const Program& program, OpenInputs& open, SymbolTable& symbols);
void load_needed_inputs(const Program& program, std::span<const SymbolId> weakened, Inputs& inputs,
                        SymbolTable& symbols);
void find_run_time_libraries(const Program& program, Inputs& inputs, SymbolTable& symbols);
void choose_group_owners(const Program& program, SymbolTable& symbols);
void prepare_sections(const Program& program, Inputs& inputs, OpenInputs& open, SymbolTable& symbols);
void choose_winners(const Program& program, SymbolTable& symbols, Problems& problems);
// False if no input was due.
bool describe_definitions(const Program& program, OpenInputs& open, SymbolTable& symbols);
void choose_exports(const Program& program, SymbolTable& symbols);

// These two take the whole program, because they first bring the inputs that were opened late through earlier steps.
bool claim_definitions(Program& program);
void mark_live_sections(Program& program);

// How a patch comes to open unchanged inputs; see invalidation.cc.
void open_newly_loaded_inputs(const Program& program, OpenInputs& open);
void open_affected_inputs(const Program& program, const SymbolChanges& changes, OpenInputs& open);
// Does nothing if the input is open already, or not loaded.
void reopen(const Program& program, InputId id, OpenInputs& open);
inline void reopen(Program& program, InputId id) { reopen(program, id, program.open); }

// Replaces the roles within `mask` of one use, and of its xref.
void set_roles(SymbolTable& symbols, OpenInput& input, u32 use, Roles mask, Roles roles);
// The name of the version of a symbol with Trait::implicit_version.
std::string_view implicit_version_of(const Program& program, SymbolId id);

}  // namespace reweld
