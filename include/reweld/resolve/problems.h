#pragma once

#include <mutex>

#include "reweld/resolve/program.h"

namespace reweld {

enum class RelocationFault : u8 {
  none,
  malformed,  // Its symbol or offset is out of range.
  unknown_type,
  unexpected_code,
  undefined,
  discarded,
  needs_pic,
  thread_local_mismatch,
  cannot_copy,
  protected_function,
  text_relocation,
  overflow,
};

struct RelocationProblem {
  RelocationFault fault;
  InputId input;
  u32 section;
  Relocation relocation;
  u64 value = 0;  // What did not fit.
  Field field = Field::none;
};

struct LibraryReference {
  SymbolId symbol;
  InputId library;
};

// What is wrong with a link, as facts. They are gathered from all threads and put into words afterwards.
struct Problems {
  std::vector<SymbolId> duplicates;
  std::vector<RelocationProblem> relocations;
  std::vector<LibraryReference> library_references;  // That nothing defines.
  std::vector<std::string> others;

  template <class T>
  void add(std::vector<T> Problems::*list, T problem) {
    const std::lock_guard lock(mutex);
    (this->*list).push_back(std::move(problem));
  }
  [[nodiscard]] bool empty() const {
    return duplicates.empty() && relocations.empty() && library_references.empty() && others.empty();
  }

  std::mutex mutex;
};

}  // namespace reweld
