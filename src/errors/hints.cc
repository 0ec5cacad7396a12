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

class Explainer {
 public:
  Explainer(const Program& program, Places& places, SymbolId id)
      : program_(program), places_(places), id_(id), name_(program.symbols.name(id)), missing_(name_) {}

  // Only the first reason that applies is given; the certain ones come before the guesses.
  std::string explain() {
    for (const auto reason : {&Explainer::unusable_definition, &Explainer::private_definition,
                              &Explainer::forgotten_library, &Explainer::class_data, &Explainer::near_miss}) {
      if (const std::string text = (this->*reason)(); !text.empty()) return "\n>>> " + text;
    }
    return "";
  }

 private:
  // The first input on the command line with one of the roles.
  [[nodiscard]] InputId first_with(SymbolId id, Roles roles) const {
    InputId first = InputId::none;
    program_.symbols.for_each_xref(id, [&](const Xref& xref) {
      if (!xref.roles.has_any(roles)) return;
      if (first == InputId::none || program_.inputs[xref.input].order < program_.inputs[first].order) {
        first = xref.input;
      }
    });
    return first;
  }

  std::string unusable_definition() {
    const Symbol& symbol = program_.symbols[id_];
    if (symbol.is(Trait::defined)) {
      return concat("it is defined ", places_.of_definition(symbol.winner, id_),
                    ", but hidden visibility, a version script or --exclude-libs keeps it from being exported");
    }
    if (const InputId loser = first_with(id_, Role::discarded); loser != InputId::none) {
      return concat(
          "it is defined in ", program_.inputs.name_of(loser),
          ", in a COMDAT group that gave way to another file's; the two were not compiled from the same code");
    }
    const InputId library = first_with(id_, Role::shared);
    if (library == InputId::none) return "";
    return concat(program_.inputs.name_of(library), " defines it, but it is declared hidden or protected",
                  ", so its definition must be in this output");
  }

  std::string private_definition() {
    for (const InputId id : program_.inputs.in_order()) {
      const OpenInput& input = *program_.find_open(id);
      if (input.library != nullptr && holds_unexported(program_, id, name_)) {
        return concat(program_.inputs.name_of(id), " defines it but does not export it: it is static, hidden, ",
                      "or local in the version script");
      }
      for (u32 i = 1; input.object && i < input.object->first_global(); i++) {
        const u8 type = input.object->symbols()[i].type();
        if (type == STT_FILE || type == STT_SECTION || input.object->section_of(i) == 0) continue;
        if (missing_.compare(input.object->symbol_name(i)) != Likeness::same) continue;
        return concat("it is defined ", places_.of_object_symbol(id, i), ", but is static or local to that file");
      }
    }
    return "";
  }

  std::string forgotten_library() {
    std::set<std::string_view> names(kOftenForgotten.begin(), kOftenForgotten.end());
    std::vector<std::string> directories = program_.options.dependency_directories;
    directories.insert(directories.end(), program_.options.search_directories.begin(),
                       program_.options.search_directories.end());
    for (const InputFile& file : program_.inputs.catalog().files) {
      names.insert(file.needed.begin(), file.needed.end());
      if (!file.needed.empty()) directories.push_back(directory_of(file.path));
    }
    for (const InputFile& file : program_.inputs.catalog().files) {
      if (!file.indirect) names.erase(file.needed_name());
    }
    for (const std::string_view name : names) {
      auto has_it = [&](const std::string& at) {
        return offers(concat(at, '/', name), name_, program_.arch.elf_machine);
      };
      if (std::ranges::none_of(directories, has_it)) continue;
      const std::string_view stem = name.substr(0, name.find(".so"));
      return concat(name, " defines it but is not on the command line; add ",
                    stem.starts_with("lib") ? concat("-l", stem.substr(3)) : concat(name),
                    stem == "libstdc++" ? ", or link with the C++ compiler" : "");
    }
    return "";
  }

  std::string class_data() {
    if (!name_.starts_with("_ZTV") && !name_.starts_with("_ZTI") && !name_.starts_with("_ZTT")) return "";
    const std::optional<SymbolId> table = program_.symbols.find(concat("_ZTV", name_.substr(4)));
    if (name_.starts_with("_ZTI") && table && program_.symbols[*table].winner != InputId::none) {
      return concat(program_.inputs.name_of(program_.symbols[*table].winner),
                    " has the class's vtable but not its typeinfo; was it compiled with -fno-rtti?");
    }
    return "the compiler emits it with the class's key function, the first virtual function that is neither inline "
           "nor pure; is that function's definition missing?";
  }

  std::string near_miss() {
    Likeness best = Likeness::none;
    SymbolId found{};
    for (u32 i = 0; i < program_.symbols.size(); i++) {
      const SymbolId id{i};
      if (id == id_ || program_.symbols[id].provider <= InputId::linker) continue;
      const Likeness likeness = missing_.compare(program_.symbols.name(id));
      if (likeness < best) std::tie(best, found) = std::pair(likeness, id);
    }
    if (best == Likeness::none) return "";
    const std::string name = program_.readable(program_.symbols.name(found));
    const std::string place = places_.of_definition(program_.symbols[found].provider, found);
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

  const Program& program_;
  Places& places_;
  SymbolId id_;
  std::string_view name_;
  MissingName missing_;
};

}  // namespace

std::string explain_undefined(const Program& program, Places& places, SymbolId id) {
  return Explainer(program, places, id).explain();
}

}  // namespace reweld
