#include <algorithm>

#include "patch_object.h"
#include "refusal.h"
#include "reweld/base/demangle.h"

namespace reweld {
namespace {

// The first dynamic relocation of this type that concerns the module's own thread-locals, and has this addend.
std::optional<u64> own_thread_entry(const Plan& plan, u32 type, u64 addend) {
  const Image& image = *plan.module.image();
  const SectionHeader got = image.section(".got");
  for (const Relocation& relocation : image.relocations({got.address, got.size})) {
    if (relocation.type == type && relocation.symbol == 0 && static_cast<u64>(relocation.addend) == addend)
      return plan.bias + relocation.offset;
  }
  return std::nullopt;
}

}  // namespace

Import Imports::find(const Binding& binding, bool is_weak) {
  if (const auto known = plan_.before.imports.find(binding.key);
      known != plan_.before.imports.end() && known->second.address != 0)
    return known->second;
  const GlobalPlace* place = plan_.meaning_of(binding).place;
  u64 address = place != nullptr && place->got_address != 0
                    ? loader_.process().read_word(plan_.bias + place->got_address)
                    : neighbours_.find_in_updates(binding.key);
  if (address == 0) address = loader_.find(binding);
  if (address == 0 && !binding.library.empty()) {
    auto library = std::ranges::find(libraries_, binding.library, &Library::name);
    if (library == libraries_.end()) library = libraries_.insert(library, {binding.library});
    if (library->handle == 0) return {loader_.detour()};
    address = loader_.find(binding, library->handle);
  }
  if (binding.origin != Origin::object) neighbours_.require_current(binding, address);
  if (address == 0 && !is_weak) refuse("no library that the program has loaded defines ", demangle(binding.name));
  return plan_.before.imports[binding.key] = {address};
}

void Imports::load_libraries() {
  for (Library& library : libraries_) library.handle = loader_.load_library(library.name);
}

u64 Imports::module_number() {
  const std::optional<u64> entry = own_thread_entry(plan_, R_X86_64_DTPMOD64, 0);
  if (!entry) refuse("the library reaches its thread-local variables in a way that it did not before");
  return loader_.process().read_word(*entry);
}

u64 Imports::thread_offset(u64 offset_in_block) {
  const std::optional<u64> entry = own_thread_entry(plan_, R_X86_64_TPOFF64, offset_in_block);
  if (!entry) refuse("the library reaches a thread-local variable in a way that it did not before");
  return loader_.process().read_word(*entry);
}

void Imports::require_unique(const Binding& binding, const std::string& description) {
  if (neighbours_.find_in_updates(binding.key) != 0 || loader_.find(binding) != 0)
    refuse(description, " is new here, but another module of the program has it too");
}

}  // namespace reweld
