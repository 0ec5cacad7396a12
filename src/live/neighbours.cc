#include "neighbours.h"

#include <algorithm>

#include "refusal.h"
#include "reweld/base/demangle.h"

namespace reweld {
namespace {

// Exported or not.
bool has_global(const Image& image, std::string_view name) {
  const SectionHeader table = image.section(".symtab");
  return std::ranges::any_of(image.symbols(table), [&](const ElfSymbol& symbol) {
    return symbol.type() == STT_OBJECT && symbol.binding() != STB_LOCAL && symbol.visibility() == STV_DEFAULT &&
           !symbol.is_undefined() && image.name_of(table, symbol) == name;
  });
}

}  // namespace

bool UpdatedModule::defines(Hash key) const {
  const GlobalPlace* place = module->global(key);
  return std::ranges::any_of(version->units, [&](const std::shared_ptr<const Unit>& unit) {
    return unit->is_read ? std::ranges::count(unit->members, key) != 0
                         : place != nullptr && place->origin == Origin::object && place->object == unit->id;
  });
}

const std::vector<Neighbours::Neighbour>& Neighbours::all() {
  if (all_) return *all_;
  all_.emplace();
  for (const Mapping& mapping : process_.mappings()) {
    const LoadedImage loaded = process_.image_at(mapping.start);
    if (loaded.image &&
        loaded.bias + loaded.image->addresses().offset != plan_.bias + plan_.module.image()->addresses().offset)
      all_->push_back({loaded, loaded.image->temporary_path.empty() ? std::string(file_name_of(mapping.path))
                                                                    : "an earlier update"});
  }
  return *all_;
}

const std::vector<UpdatedModule>& Neighbours::updated() {
  if (!updated_) updated_ = find_updated_();
  return *updated_;
}

const Neighbours::Neighbour* Neighbours::user_of(std::string_view symbol) {
  const auto found = std::ranges::find_if(all(), [&](const Neighbour& one) { return one.image->is_bound_to(symbol); });
  return found == all().end() ? nullptr : &*found;
}

// An executable's copy is no definition of its own.
const Neighbours::Neighbour* Neighbours::definer_of(std::string_view symbol) {
  const auto found = std::ranges::find_if(all(), [&](const Neighbour& one) {
    const u64 address = one.image->export_address(symbol);
    return address != 0 && std::ranges::none_of(one.image->relocations({address, 1}), [](const Relocation& relocation) {
             return relocation.type == R_X86_64_COPY;
           });
  });
  return found == all().end() ? nullptr : &*found;
}

bool Neighbours::needs_module(const Neighbour& neighbour) const {
  const std::vector<std::string_view> soname = plan_.module.image()->dynamic_strings(DT_SONAME);
  return std::ranges::any_of(neighbour.image->dynamic_strings(DT_NEEDED), [&](std::string_view needed) {
    return file_name_of(needed) == file_name_of(soname.empty() ? path_ : soname[0]);
  });
}

void Neighbours::find_copies() {
  copies_.emplace();
  for (const Neighbour& neighbour : all()) {
    const Image& image = *neighbour.image;
    if (!image.is_executable()) continue;
    const std::span<const ElfSymbol> symbols = image.symbols(image.section(".dynsym"));
    for (const Relocation& relocation : image.relocations(image.addresses())) {
      if (relocation.type != R_X86_64_COPY || relocation.symbol >= symbols.size()) continue;
      const std::string_view name = image.dynamic_name(relocation.symbol);
      if (const u64 original = plan_.module.image()->export_address(name))
        (*copies_)[plan_.bias + original] = {{neighbour.bias + relocation.offset, symbols[relocation.symbol].size},
                                             name};
    }
  }
}

std::optional<u64> Neighbours::copy_of(Extent data) {
  if (!plan_.module.baseline().is_library) return std::nullopt;
  if (!copies_) find_copies();
  const auto found = copies_->find(data.offset);
  if (found == copies_->end()) return std::nullopt;
  const Copy& copy = found->second;
  if (copy.extent.size < data.size)
    refuse(demangle(copy.symbol), " changed, and the program has a copy of only a part of it");
  if (const Neighbour* rival = definer_of(copy.symbol))
    refuse(demangle(copy.symbol), " changed, and the program's copy of it may be from ", rival->name);
  return copy.extent.offset;
}

u64 Neighbours::find_in_updates(Hash key) {
  for (const UpdatedModule& other : updated()) {
    const GlobalPlace* place = other.module->global(key);
    const auto found = other.version->entities.find(key);
    if ((place == nullptr || place->origin != Origin::object) && found != other.version->entities.end() &&
        other.defines(key))
      return found->second.address;
  }
  return 0;
}

void Neighbours::require_current(const Binding& binding, u64 address) {
  for (const UpdatedModule& other : updated()) {
    const GlobalPlace* place = other.module->global(binding.key);
    if (place != nullptr && place->origin == Origin::object && other.bias + place->address == address &&
        !other.defines(binding.key))
      refuse("the program is bound to the ", demangle(binding.name), " that ", other.name, " no longer has");
  }
}

void Neighbours::check_newcomer(const NewObject& object, const Piece& piece, u32 symbol) {
  const std::string& name = object.binding_of(symbol)->name;
  const bool is_library = plan_.module.baseline().is_library;
  if (object.file().symbols()[symbol].binding() == STB_GLOBAL) {
    // The names of a plug-in are its own affair.
    if (is_library && std::ranges::none_of(all(), [&](const Neighbour& one) { return needs_module(one); })) return;
    if (const Neighbour* user = user_of(name))
      refuse(object.describe(piece), " is new here, but ", user->name, " is already bound to its name");
  } else if (is_library && piece.is_writable) {
    // The loader cannot find such a twin, since only the executable's next link will export it.
    for (const Neighbour& one : all()) {
      if (one.image->is_executable() && needs_module(one) && has_global(*one.image, name))
        refuse(object.describe(piece), " is new here, but ", one.name, " has it too");
    }
  }
}

// After a restart the users of what is removed would get the next definition. If that is an instance of the same
// template it will do, until it changes.
void Neighbours::check_removals() {
  const auto is_gone = [&](Hash key) { return plan_.removed.contains(key) || plan_.renamed.contains(key); };
  const auto was_global = [&](Hash key) { return plan_.module.global(key) != nullptr; };
  if (std::ranges::none_of(plan_.removed, was_global) && std::ranges::none_of(plan_.renamed, was_global)) return;
  const Image& image = *plan_.module.image();
  const SectionHeader table = image.section(".dynsym");
  for (const ElfSymbol& symbol : image.symbols(table)) {
    const std::string_view name = image.name_of(table, symbol);
    if (symbol.binding() != STB_GLOBAL || symbol.is_undefined() || !is_gone(hash_text(name))) continue;
    const Neighbour* user = user_of(name);
    if (const Neighbour* heir = user != nullptr ? definer_of(name) : nullptr)
      refuse(demangle(name), " was removed, but ", user->name, " cannot be bound to the one in ", heir->name);
  }
}

void Neighbours::check_bindings(const std::function<u64(const Binding&)>& look_up) {
  check_removals();
  plan_.for_each_named([&](const Replacement& replacement, const Piece& piece, const Decision& decision) {
    const NewObject& object = *replacement.object;
    for (const u32 symbol : piece.symbols) {
      const Binding* binding = object.binding_of(symbol);
      if (binding == nullptr || !binding->is_exported) continue;
      const auto has_dropped_it = [&](const UpdatedModule& other) {
        return other.module->global(binding->key) != nullptr && !other.defines(binding->key) &&
               other.module->image()->export_address(binding->name) != 0;
      };
      if (!plan_.before.entities.contains(binding->key)) {
        check_newcomer(object, piece, symbol);
      } else if (decision.fate == Fate::changed && std::ranges::any_of(updated(), has_dropped_it)) {
        require_current(*binding, look_up(*binding));
      }
    }
  });
}

}  // namespace reweld
