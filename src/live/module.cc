#include "module.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "refusal.h"
#include "reweld/base/sorted.h"

namespace reweld {
namespace {

constexpr std::string_view kFileInitialiser = "_GLOBAL__sub_I_";

// The compiler puts the initialisers of a file's variables in such functions, and calls them from the one that it
// lists.
bool is_generated_initialiser(std::string_view symbol) {
  return symbol.starts_with("_Z41__static_initialization_and_destruction") || symbol.starts_with("__cxx_global_");
}

Entity entity_in(const LoadedImage& home, u8 type, u64 address, u64 size, const DebugFacts& facts) {
  Entity entity{.address = home.bias + address, .current = home.bias + address, .size = size, .home = home};
  entity.declaration = facts.declaration_at(address, type == STT_TLS);
  const SectionHeader text = home.image->section(".text");
  if (type == STT_TLS) {
    const ProgramHeader block = home.image->segment(PT_TLS);
    entity.kind = PieceKind::thread_variable;
    entity.address = address;
    entity.current = address < block.file_size ? home.bias + block.address + address : 0;
  } else if (type != STT_FUNC && (type != STT_NOTYPE || !holds({text.address, text.size}, address))) {
    entity.kind = home.image->is_constant(address) ? PieceKind::constant : PieceKind::variable;
  }
  return entity;
}

}  // namespace

Hash local_key(u32 unit, std::string_view symbol, const Declaration& declaration, bool is_code) {
  const Hash scope{unit, 1};
  // Compilers number the statics of C's functions, and name a file's initialiser after its first definition.
  if (!is_code && !declaration.name.empty() && symbol.find('.') != std::string_view::npos)
    return combine(combine(scope, declaration.name), declaration.part);
  const bool has_priority =
      symbol.size() > kFileInitialiser.size() && std::isdigit(symbol[kFileInitialiser.size()]) != 0;
  return combine(scope, symbol.starts_with(kFileInitialiser) && !has_priority ? kFileInitialiser : symbol);
}

Module::Module(const File& file, Baseline baseline)
    : image_(std::make_shared<Image>(file)),
      baseline_(std::move(baseline)),
      symbol_table_(image_->section(".symtab")),
      debug_info_(*image_) {
  std::ranges::sort(baseline_.globals, {}, [](const GlobalPlace& place) { return place.name.low; });
}

const GlobalPlace* Module::global(Hash name) const {
  const auto found = with_key(baseline_.globals, name.low, [](const GlobalPlace& place) { return place.name.low; });
  const auto exact = std::ranges::find(found, name, &GlobalPlace::name);
  return exact == found.end() ? nullptr : &*exact;
}

u64 Module::thread_pointer() const {
  const ProgramHeader block = image_->segment(PT_TLS);
  const Address start{block.address};
  return x86_64_arch().thread_pointer({start, block.memory_size}, std::max<u64>(block.alignment, 1)) - start;
}

bool Module::switches_stacks() const {
  return std::ranges::any_of(std::array{"makecontext", "make_fcontext"},
                             [&](const char* name) { return global(hash_text(name)) != nullptr; });
}

// A padded output has a reserve behind each section.
u64 Module::spare_code(u64 size) const {
  constexpr u64 kClearance = 16;  // The last function may be too short for its jump.
  const ElfFile& file = image_->file();
  std::map<u64, u64> ends;
  for (const SectionHeader& header : file.sections()) {
    if ((header.flags & SHF_EXECINSTR) != 0) ends[header.address] = header.address + header.size;
  }
  for (auto section = ends.begin(); section != ends.end() && std::next(section) != ends.end(); ++section) {
    const u64 start = align_up(section->second, kClearance) + kClearance;
    if (start + size <= std::next(section)->first && image_->bytes_at(start, size).size() == size) return start;
  }
  refuse("the program's code has no spare room left");
}

u64 Module::pointer_at(const LoadedImage& home, u64 address) const {
  const FieldValue value = home.word_at(address);
  const GlobalPlace* named = value.symbol.empty() ? nullptr : global(hash_text(value.symbol));
  return value.number + (named != nullptr ? home.bias + named->address : 0);
}

Version Module::first_version() const {
  Version version{baseline_.digest};
  for (const LinkedObject& object : baseline_.objects)
    version.units.push_back(std::make_shared<Unit>(Unit{object, version.next_unit++}));
  return version;
}

Unit Module::read_unit(const Unit& unread, u64 bias, Version& version) const {
  const ObjectPlace& place = baseline_.places.at(unread.id);
  if (!facts_.contains(unread.id)) facts_[unread.id] = debug_info_.read(place.debug_units);
  const DebugFacts& facts = facts_[unread.id];
  Unit unit{unread.object,      unread.id,    true,           facts.source, facts.obstacle,
            facts.is_optimised, facts.shapes, facts.unstored, {},           place.lists};
  const LoadedImage home{image_, bias};
  const auto add = [&](Hash key, Entity entity) {
    if (!version.entities.emplace(key, std::move(entity)).second)
      unit.obstacle = concat("has two definitions of ", version.entities[key].describe());
    unit.members.push_back(key);
  };
  for (const GlobalPlace& global : baseline_.globals) {
    if (global.origin == Origin::object && global.object == unit.id)
      add(global.name, entity_in(home, global.type, global.address, global.size, facts));
  }

  std::vector<std::pair<std::string_view, Extent>> cold_parts;
  for (const ElfSymbol& symbol : image_->symbols(symbol_table_, place.local_symbols)) {
    const u8 type = symbol.type();
    if (type != STT_FUNC && type != STT_OBJECT && type != STT_TLS) continue;
    const std::string_view name = image_->name_of(symbol_table_, symbol);
    Entity entity = entity_in(home, type, symbol.value, symbol.size, facts);
    entity.declaration.symbol = name;
    // The link makes hidden symbols local.
    const GlobalPlace* hidden = global(hash_text(name));
    if (hidden != nullptr && hidden->origin == Origin::object && hidden->address == symbol.value) {
      version.entities[hidden->name].declaration.symbol = name;
    } else if (type == STT_FUNC && is_cold_part(name)) {
      cold_parts.emplace_back(name.substr(0, name.find(".cold")), Extent{entity.address, entity.size});
    } else if (type != STT_OBJECT || !is_nameless_data(name, entity.declaration)) {
      const Hash key = local_key(unit.id, name, entity.declaration, type == STT_FUNC);
      add(key, std::move(entity));
    }
  }
  for (const auto& [name, extent] : cold_parts) {
    auto owner = version.entities.find(local_key(unit.id, name, {}, true));
    if (owner == version.entities.end()) owner = version.entities.find(hash_text(name));
    if (owner != version.entities.end()) owner->second.cold_part = extent;
  }
  return unit;
}

void Module::find_initialisers(const ObjectPlace& place) const {
  const LoadedImage file{image_};
  std::vector<u64> callers;
  for (const ListPart& list : place.lists) {
    if (list.type != SHT_INIT_ARRAY && list.type != SHT_PREINIT_ARRAY) continue;
    for (u64 at = list.addresses.offset; at < list.addresses.end(); at += sizeof(u64))
      callers.push_back(pointer_at(file, at));
  }
  if (callers.empty()) return;
  for (const ElfSymbol& symbol : image_->symbols(symbol_table_, place.local_symbols)) {
    if (symbol.type() == STT_FUNC && is_generated_initialiser(image_->name_of(symbol_table_, symbol)))
      callers.push_back(u64{symbol.value});
  }
  for (const u64 caller : callers) {
    initialisers_->insert(caller);
    const Bytes code = file.bytes_at(caller, file.unwind_entry(caller).size);
    for (const Instruction& instruction : decode_instructions(code).value_or(std::vector<Instruction>{})) {
      if (instruction.is_direct_branch()) initialisers_->insert(caller + instruction.destination);
    }
  }
}

bool Module::ran_at_start(u64 address_in_file) const {
  if (!initialisers_) {
    initialisers_.emplace();
    for (const ObjectPlace& place : baseline_.places) find_initialisers(place);
    for (const GlobalPlace& place : baseline_.globals) {
      if (place.plt != 0 && initialisers_->contains(place.plt)) initialisers_->insert(place.address);
    }
  }
  return initialisers_->contains(address_in_file);
}

}  // namespace reweld
