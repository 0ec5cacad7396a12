#pragma once

#include "reweld/render/render.h"

namespace reweld {

// Where one contribution lies.
struct Slot {
  u64 key = 0;
  SectionOffset offset{};  // Out of date in a dense section or a chain, where the section's runs count.
  u64 size = 0;
  u64 capacity = 0;
  u32 index = 0;
  ShortSectionId output;
  Content content = Content::section;
  u8 permissions = 0;
};

// What the database holds of a program, apart from its symbols and the records of single inputs.
struct ProgramRecord {
  Hash fingerprint;
  Hash exports_fingerprint;
  u16 machine = 0;
  std::vector<Input> inputs;
  SymbolTable::Extent symbols;
  SymbolTable::Extent symbols_after_full_link;
  std::vector<Warning> warnings;

  static void fields(auto& self, auto& visit) {
    visit(self.fingerprint, self.exports_fingerprint, self.machine, self.inputs, self.symbols,
          self.symbols_after_full_link, self.warnings);
  }
};

std::vector<FileRecord> load_catalog(const Store& store);
ProgramRecord load_program(const Store& store);

// Enough for a link that changed nothing but names and stamps.
void save_inputs(Store& store, const Program& program, const SymbolTable::Extent& after_full_link);
// All that the link changed, in two parts. The first needs no rendering, and so can run beside it.
void save_decisions(Store& store, const Program& program, const Placement& placement,
                    const SymbolTable::Extent& after_full_link);
void save_rendering(Store& store, const Program& program, const Placement& placement, const Rendering& rendering);

}  // namespace reweld
