#pragma once

#include "reweld/render/render.h"

namespace reweld {

// What the database holds of a program, apart from its symbols and the records of single inputs.
struct ProgramRecord {
  Hash fingerprint;
  Hash exports_fingerprint;
  u16 machine = 0;
  bool is_dynamic = false;
  NearSymbols near_symbols{};
  SymbolTable::Extent symbols;
  SymbolTable::Extent symbols_after_full_link;
  std::vector<Warning> warnings;
  std::vector<Input> inputs;  // In records of their own.

  static void fields(auto& self, auto& visit) {
    visit(self.fingerprint, self.exports_fingerprint, self.machine, self.is_dynamic, self.near_symbols, self.symbols,
          self.symbols_after_full_link, self.warnings);
  }
};

// As stored, for CatalogRequest.
std::vector<Bytes> load_file_records(const Store& store);
std::vector<FileRecord> load_catalog(const Store& store);
ProgramRecord load_program(const Store& store);

// Enough for a link that changed nothing but names and stamps.
void save_inputs(Store& store, const Program& program, const SymbolTable::Extent& after_full_link);
// All that the link changed, in two parts. The first needs no rendering, and so can run beside it.
void save_decisions(Store& store, const Program& program, const Placement& placement,
                    const SymbolTable::Extent& after_full_link);
void save_rendering(Store& store, const Program& program, const Placement& placement, const Rendering& rendering);

}  // namespace reweld
