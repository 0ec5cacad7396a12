#pragma once

#include <map>

#include "reweld/handover/records.h"
#include "reweld/state/records.h"

namespace reweld {

// Puts what a link has decided, as its database has it, into the records for `reweld live`.
class LinkedOutput {
 public:
  explicit LinkedOutput(const Store& store);

  [[nodiscard]] const Layout& layout() const { return layout_; }
  [[nodiscard]] u16 machine() const { return program_.machine; }
  [[nodiscard]] Hash options() const { return program_.fingerprint; }
  // The loaded ones, in link order.
  [[nodiscard]] const std::vector<InputId>& objects() const { return objects_; }
  [[nodiscard]] const Input& input(InputId id) const { return program_.inputs[index_of(id)]; }

  [[nodiscard]] Hash role_of(InputId id) const;
  [[nodiscard]] Baseline baseline() const;
  [[nodiscard]] std::vector<Provider> providers() const;
  // Appends the object to `bytes`.
  HandedObject hand_over(InputId id, Hash role, std::string& bytes) const;

 private:
  template <class Record>
  std::span<const Record> records_of(Table table, InputId id) const {
    return store_.get_array<Record>({table, static_cast<u32>(id), input(id).content});
  }
  [[nodiscard]] ObjectPlace place_of(InputId id) const;
  [[nodiscard]] Origin origin_of(const Symbol& symbol) const;
  [[nodiscard]] u64 address_of(SymbolId id) const;
  [[nodiscard]] u64 relative_to_thread_block(Address address) const { return address - thread_block_; }
  [[nodiscard]] GlobalPlace global_place(SymbolId id) const;
  [[nodiscard]] Binding binding_of(SymbolId id) const;
  [[nodiscard]] Binding binding_of(InputId user, const Use& use) const;

  struct Source {
    const FileRecord* file;
    const Member* member;
  };
  [[nodiscard]] Source source_of(InputId id) const { return sources_[input(id).order]; }

  const Store& store_;
  ProgramRecord program_;
  std::vector<FileRecord> files_;
  std::vector<Source> sources_;  // In link order.
  SymbolTable symbols_;
  Layout layout_;
  Address thread_block_{};
  std::vector<InputId> objects_;
};

}  // namespace reweld
