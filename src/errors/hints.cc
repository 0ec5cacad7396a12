#include "hints.h"

#include <algorithm>
#include <set>

#include "near_miss.h"

namespace reweld {
namespace {

// Drivers leave these out unless asked: the C driver the C++ library, and every driver the mathematics.
constexpr std::array kOftenForgotten{"libm.so.6", "libstdc++.so.6", "libatomic.so.1"};

bool offers(const std::string& path, std::string_view name, u16 machine) try {
  const MappedFile file(path);
  if (elf_machine_of(file.bytes()) != machine) return false;
  return std::ranges::any_of(SharedLibrary(path, file.bytes()).symbols(), [&](const LibrarySymbol& symbol) {
    return symbol.defined && symbol.is_default_version && symbol.name == name;
  });
} catch (const Error&) {
  return false;  // It is no input, so nothing that is wrong with it matters.
}

// A shared library's full symbol table, unless it is stripped, also has what it does not export.
bool holds_unexported(const Program& program, InputId id, std::string_view name) try {
  const ObjectFile library(program.inputs.name_of(id), program.inputs.content_of(id));
  for (u32 i = 1; i < library.first_global(); i++) {
    if (library.section_of(i) != 0 && library.symbol_name(i) == name) return true;
  }
  return false;
} catch (const Error&) {
  return false;  // A link never needs that table.
}

std::string unusable_definition(const Program& program, Places& places, SymbolId id) {
  auto first_with = [&](Role role) {
    return program.first_input(id, [&](const Xref& xref) { return xref.roles.has(role); });
  };
  const Symbol& symbol = program.symbols[id];
  if (symbol.is(Trait::defined)) {
    return concat("it is defined ", places.of_definition(symbol.winner, id),
                  ", but hidden visibility, a version script or --exclude-libs keeps it from being exported");
  }
  if (const InputId loser = first_with(Role::discarded); loser != InputId::none) {
    return concat("it is defined in ", program.inputs.name_of(loser),
                  ", in a COMDAT group that gave way to another file's; the two were not compiled from the same code");
  }
  const InputId library = first_with(Role::shared);
  if (library == InputId::none) return "";
  return concat(program.inputs.name_of(library), " defines it, but it is declared hidden or protected",
                ", so its definition must be in this output");
}

std::string private_definition(const Program& program, Places& places, std::string_view name,
                               const MissingName& missing) {
  for (const InputId id : program.inputs.in_order()) {
    const OpenInput& input = *program.find_open(id);
    if (input.library != nullptr && holds_unexported(program, id, name)) {
      return concat(program.inputs.name_of(id), " defines it but does not export it: it is static, hidden, ",
                    "or local in the version script");
    }
    for (u32 i = 1; input.object && i < input.object->first_global(); i++) {
      const u8 type = input.object->symbols()[i].type();
      if (type == STT_FILE || type == STT_SECTION || input.object->section_of(i) == 0) continue;
      if (missing.compare(input.object->symbol_name(i)) != Likeness::same) continue;
      return concat("it is defined ", places.of_object_symbol(id, i), ", but is static or local to that file");
    }
  }
  return "";
}

std::string forgotten_library(const Program& program, std::string_view symbol) {
  std::set<std::string_view> names(kOftenForgotten.begin(), kOftenForgotten.end());
  std::vector<std::string> directories = program.options.dependency_directories;
  directories.insert(directories.end(), program.options.search_directories.begin(),
                     program.options.search_directories.end());
  for (const InputFile& file : program.inputs.catalog().files) {
    names.insert(file.dynamic().needed.begin(), file.dynamic().needed.end());
    if (!file.dynamic().needed.empty()) directories.push_back(directory_of(file.path));
  }
  for (const InputFile& file : program.inputs.catalog().files) {
    if (!file.indirect) names.erase(file.needed_name());
  }
  for (const std::string_view name : names) {
    auto has_it = [&](const std::string& at) {
      return offers(concat(at, '/', name), symbol, program.arch.elf_machine);
    };
    if (std::ranges::none_of(directories, has_it)) continue;
    const std::string_view stem = name.substr(0, name.find(".so"));
    return concat(name, " defines it but is not on the command line; add ",
                  stem.starts_with("lib") ? concat("-l", stem.substr(3)) : concat(name),
                  stem == "libstdc++" ? ", or link with the C++ compiler" : "");
  }
  return "";
}

std::string class_data(const Program& program, std::string_view name) {
  if (!name.starts_with("_ZTV") && !name.starts_with("_ZTI") && !name.starts_with("_ZTT")) return "";
  const std::optional<SymbolId> table = program.symbols.find(concat("_ZTV", name.substr(4)));
  if (name.starts_with("_ZTI") && table && program.symbols[*table].winner != InputId::none) {
    return concat(program.inputs.name_of(program.symbols[*table].winner),
                  " has the class's vtable but not its typeinfo; was it compiled with -fno-rtti?");
  }
  return "the compiler emits it with the class's key function, the first virtual function that is neither inline "
         "nor pure; is that function's definition missing?";
}

std::string near_miss(const Program& program, Places& places, SymbolId undefined, const MissingName& missing) {
  Likeness best = Likeness::none;
  SymbolId found{};
  for (u32 i = 0; i < program.symbols.size(); i++) {
    const SymbolId id{i};
    if (id == undefined || program.symbols[id].provider <= InputId::linker) continue;
    const Likeness likeness = missing.compare(program.symbols.name(id));
    if (likeness < best) std::tie(best, found) = std::pair(likeness, id);
  }
  if (best == Likeness::none) return "";
  const std::string name = program.readable(program.symbols.name(found));
  const std::string place = places.of_definition(program.symbols[found].provider, found);
  std::string question = concat("did you mean ", name, ", defined ", place, '?');
  switch (best) {
    case Likeness::other_version:
      return concat(name, " is defined ", place, ", but that is not a default version; ask for it with .symver");
    case Likeness::has_c_linkage: return concat("did you mean extern \"C\" ", name, ", defined ", place, '?');
    case Likeness::has_cxx_linkage: return concat(question, " That definition needs extern \"C\"");
    case Likeness::other_string_abi: return concat(question, " The two files differ in _GLIBCXX_USE_CXX11_ABI");
    case Likeness::other_signature: return concat(question, " The signatures differ");
    case Likeness::other_scope: return concat(question, " The class or namespace differs");
    default: return question;
  }
}

}  // namespace

std::string explain_undefined(const Program& program, Places& places, SymbolId id) {
  const std::string_view name = program.symbols.name(id);
  const MissingName missing(name);
  // Only the first reason that applies is given; the certain ones come before the guesses.
  std::string reason = unusable_definition(program, places, id);
  if (reason.empty()) reason = private_definition(program, places, name, missing);
  if (reason.empty()) reason = forgotten_library(program, name);
  if (reason.empty()) reason = class_data(program, name);
  if (reason.empty()) reason = near_miss(program, places, id, missing);
  return reason.empty() ? "" : "\n>>> " + reason;
}

}  // namespace reweld
