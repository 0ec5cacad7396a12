#pragma once

#include <optional>
#include <vector>

#include "reweld/elf/object_file.h"

// What Clang tells the linker about an object, in sections that are never part of the output.
namespace reweld {

// From .llvm_addrsig: the symbols whose addresses the code may compare. Absent if the object does not say.
std::optional<std::vector<u32>> symbols_with_significant_addresses(const ObjectFile& object);

struct ProfiledCall {
  u32 caller;  // Both are symbols.
  u32 callee;
  u64 count;
};

// From .llvm.call-graph-profile, which an object has if it was compiled with a profile.
std::vector<ProfiledCall> profiled_calls(const ObjectFile& object);

}  // namespace reweld
