// Turns an input's symbols into uses. Whatever has to be looked up across inputs becomes a use of some name, so that
// one mechanism keeps it all up to date: COMDAT signatures, section boundaries, versioned names, local IFUNCs.
#include "reweld/resolve/use_list.h"

#include <algorithm>
#include <set>

#include "reweld/resolve/linker_symbols.h"
#include "reweld/resolve/steps.h"

namespace reweld {
namespace {

constexpr Roles kWanted{Role::strong_reference, Role::root};

Roles roles_of(const Arch& arch, const ElfSymbol& symbol) {
  const bool weak = symbol.binding() != STB_GLOBAL;
  Roles roles;
  if (symbol.is_undefined()) {
    roles = weak ? Role::weak_reference : Role::strong_reference;
  } else {
    roles = symbol.is_common() ? Role::common : (weak ? Role::weak : Role::strong);
  }
  const bool is_unique = roles.has(Role::weak) && symbol.binding() == STB_GNU_UNIQUE;
  roles.set(Role::variable, is_unique || (roles.has(Role::strong) && symbol.type() <= STT_OBJECT));
  if (symbol.other == 0) return roles;
  roles.set(Role::variant_calls, (symbol.other & arch.variant_call_flag) != 0);
  if (symbol.visibility() != STV_DEFAULT)
    roles.set(symbol.visibility() == STV_PROTECTED ? Role::is_protected : Role::hidden);
  return roles;
}

class UseReader {
 public:
  UseReader(const Program& program, InputId id) : program_(program), options_(program.options) { input_.id = id; }

  UseList read() {
    switch (program_.inputs[input_.id].kind) {
      case InputKind::object: read_object(); break;
      case InputKind::shared_library: read_library(); break;
      default: read_options();
    }
    return std::move(list_);
  }

 private:
  u32 add(std::string_view name, Roles roles, u32 origin = kNoUse) {
    list_.names.push_back({name, hash_text(name)});
    input_.uses.push_back({.roles = roles});
    input_.origins.push_back(origin);
    return input_.uses.size() - 1;
  }

  void reserve(size_t count) {
    list_.names.reserve(count);
    input_.uses.reserve(count);
    input_.origins.reserve(count);
  }

  template <class... Parts>
  std::string_view compose(const Parts&... parts) {
    return list_.composed_names.emplace_back(concat(parts...));
  }

  void read_object() {
    const Bytes content = program_.inputs.content_of(input_.id);
    std::string name = program_.inputs.name_of(input_.id);
    if (format_of(content) == FileFormat::bitcode) throw NeedsPlugin{name};
    input_.object = std::make_unique<ObjectFile>(std::move(name), content);
    const ObjectFile& object = *input_.object;
    if (elf_machine_of(content) != program_.arch.elf_machine)
      object.reject("is for another machine than ", program_.arch.name);
    if (needs_plugin(object.bytecode())) throw NeedsPlugin{object.name()};

    const bool may_enlarge_stack =
        object.stack_checks() != StackChecks::in_none && !object.symbols().empty() && !options_.is_relocatable();
    if (may_enlarge_stack) input_.object->add_weak_reference(kMoreStackForOrdinaryCode);

    reserve(object.symbols().size() - object.first_global() + object.groups().size() / 8 + 4);
    std::vector<u32> default_versions;
    for (u32 i = object.first_global(); i < object.symbols().size(); i++) add_global(object, i, default_versions);
    // Calls are turned to it only after --gc-sections has run.
    if (may_enlarge_stack) input_.uses.back().roles.set(Role::root);
    add_default_versions(object, default_versions);
    add_signatures(object);
    add_constants(object);
    promote_locals(object);
    if (options_.kind != OutputKind::relocatable) add_section_boundaries(object);
    add_warnings(object);
  }

  // -r can pass GCC's code on as it is. A library that also has machine code is no reason to stop linking
  // incrementally.
  [[nodiscard]] bool needs_plugin(Bytecode bytecode) const {
    if (options_.plugin.empty()) return bytecode == Bytecode::only && options_.kind != OutputKind::relocatable;
    return bytecode == Bytecode::only || (bytecode != Bytecode::none && !program_.inputs[input_.id].lazy);
  }

  [[nodiscard]] bool is_wrapped(std::string_view name) const {
    return std::ranges::binary_search(options_.wrapped, name);
  }

  // What a reference to `name` means under --wrap.
  std::string_view wrapped(std::string_view name) {
    constexpr std::string_view kReal = "__real_";
    if (is_wrapped(name)) return compose("__wrap_", name);
    return name.starts_with(kReal) && is_wrapped(name.substr(kReal.size())) ? name.substr(kReal.size()) : name;
  }

  void add_global(const ObjectFile& object, u32 index, std::vector<u32>& default_versions) {
    const ElfSymbol& symbol = object.symbols()[index];
    std::string_view name = object.symbol_name(index);
    if (const size_t at = name.find('@'); at != std::string_view::npos && name.substr(at).starts_with("@@")) {
      if (!symbol.is_undefined()) default_versions.push_back(index);
      name = symbol.is_undefined() ? compose(name.substr(0, at), name.substr(at + 1)) : name.substr(0, at);
    } else if (symbol.is_undefined()) {
      name = wrapped(name);
    }
    Roles roles = roles_of(program_.arch, symbol);
    if (symbol.is_common() && !options_.define_commons) roles = roles.replaced(kDemands, Role::strong_reference);
    if (has_wanted_definitions_ && !symbol.is_undefined() && options_.wanted_definitions.matches(name))
      roles.set(Role::root);
    const u32 use = add(name, roles, index);
    if (!roles.has(Role::common)) return;
    if (symbol.section != SHN_COMMON && symbol.section != program_.arch.large_common)
      object.reject("symbol ", name, " is in the unknown section ", hex(symbol.section));
    input_.uses[use].common = {symbol.size, symbol.value};
  }

  // `name@@V` defines `name`, and also answers to `name@V`. It stands in for a plain `name` in the same file.
  void add_default_versions(const ObjectFile& object, const std::vector<u32>& symbols) {
    if (symbols.empty()) return;
    std::set<std::string_view> plain_names;
    for (const u32 index : symbols) {
      const std::string_view name = object.symbol_name(index);
      const size_t at = name.find('@');
      plain_names.insert(name.substr(0, at));
      add(compose(name.substr(0, at), name.substr(at + 1)), Role::weak, index);
    }
    for (u32 i = object.first_global(); i < object.symbols().size(); i++) {
      if (!object.symbols()[i].is_undefined() && plain_names.contains(object.symbol_name(i))) {
        input_.uses[input_.use_of(i)].roles = Role::weak_reference;
      }
    }
  }

  void add_signatures(const ObjectFile& object) {
    input_.group_uses.reserve(object.groups().size());
    for (const SectionGroup& group : object.groups()) {
      u32 use = kNoUse;
      if (group.comdat) {
        use = group.signature >= object.first_global() ? input_.use_of(group.signature)
                                                       : add(object.signature_of(group), {});
        input_.uses[use].roles.set(Role::signature);
      }
      input_.group_uses.push_back(use);
    }
  }

  // Several objects may give a name the same absolute value. The name and the value act as a COMDAT signature.
  void add_constants(const ObjectFile& object) {
    for (u32 i = object.first_global(); i < object.symbols().size(); i++) {
      const ElfSymbol& symbol = object.symbols()[i];
      if (!symbol.is_absolute() || symbol.binding() != STB_GLOBAL) continue;
      const u32 signature = add(compose(object.symbol_name(i), " = ", u64{symbol.value}), Role::signature);
      input_.constants.push_back({input_.use_of(i), signature});
    }
  }

  void promote(u32 symbol, u32 use) {
    input_.promoted_locals.resize(input_.object->first_global(), kNoUse);
    input_.promoted_locals[symbol] = use;
    input_.uses[use].roles |= Roles{Role::weak, Role::hidden};
    input_.origins[use] = symbol;
  }

  // A local IFUNC needs a PLT entry. A macro table in a COMDAT group is reached through a local symbol, but has to
  // mean the copy that was kept, so the group's signature stands for it.
  void promote_locals(const ObjectFile& object) {
    std::map<u32, u32> macro_tables;
    for (size_t i = 0; i < object.groups().size(); i++) {
      const SectionGroup& group = object.groups()[i];
      if (!group.comdat || group.signature >= object.first_global()) continue;
      object.for_each_member(group, [&](u32 member) {
        if (object.section_name(member) == ".debug_macro") macro_tables[member] = input_.group_uses[i];
      });
    }
    for (u32 i = 1; i < object.first_global(); i++) {
      if (object.symbols()[i].type() == STT_GNU_IFUNC) {
        promote(i, add(compose(object.symbol_name(i), ' ', index_of(input_.id), ' ', i), {}));
      } else if (!macro_tables.empty() && object.symbols()[i].value == 0 &&
                 macro_tables.contains(object.section_of(i))) {
        promote(i, macro_tables[object.section_of(i)]);
      }
    }
  }

  void add_section_boundaries(const ObjectFile& object) {
    std::set<std::string_view> names;
    for (u32 i = 1; i < object.sections().size(); i++) {
      if (object.sections()[i].is_allocated() && object.section_name_initial(i) != '.' &&
          is_c_identifier(object.section_name(i)) && !program_.script.renames(program_.inputs, input_, i) &&
          names.insert(object.section_name(i)).second) {
        add(compose(kSectionStartPrefix, object.section_name(i)), Role::provided);
        add(compose(kSectionStopPrefix, object.section_name(i)), Role::provided);
      }
    }
  }

  void add_warnings(const ElfFile& file) {
    for (const ElfFile::SymbolWarning& warning : file.symbol_warnings()) {
      if (warning.symbol.empty())
        input_.link_warning = warning.text;
      else
        add(warning.symbol, Role::warns);
    }
  }

  void add_library_reference(const LibrarySymbol& symbol, u32 origin) {
    // A versioned reference was bound to one of the library's own dependencies when it was linked.
    if (symbol.version != 0) {
      add(symbol.name, {Role::weak_reference, Role::versioned}, origin);
      add(compose(symbol.name, '@', input_.library->versions()[symbol.version]), Role::weak_reference, origin);
      return;
    }
    const std::string_view name = wrapped(symbol.name);
    add(name, symbol.weak ? Role::weak_reference : Role::strong_reference, origin);
    // The loader knows nothing of --wrap, so the program still has to export what it has by that name.
    if (name != symbol.name) add(symbol.name, Role::weak_reference, origin);
  }

  void read_library() {
    const SharedLibrary& library = program_.inputs.file_of(input_.id).shared_library();
    input_.library = &library;
    const Role definition = program_.inputs.file_of(input_.id).indirect ? Role::out_of_reach : Role::shared;
    reserve(2 * library.symbols().size());
    for (u32 i = 0; i < library.symbols().size(); i++) {
      const LibrarySymbol& symbol = library.symbols()[i];
      if (!symbol.defined) {
        add_library_reference(symbol, i);
        continue;
      }
      Roles roles = definition;
      roles.set(Role::variable, symbol.initialised && !symbol.weak);
      roles.set(Role::versioned, symbol.version != 0 && symbol.type != STT_NOTYPE);
      roles.set(Role::function, symbol.type == STT_FUNC);
      const Roles marks = (symbol.marks & program_.arch.variant_call_flag) != 0 ? Role::variant_calls : Roles{};
      roles.set(Role::thread_local_storage, symbol.type == STT_TLS);
      // As in GNU ld, the output's own marker takes the place of a library's. Go's runtime finds the program's code so.
      roles.set(Role::weak_reference,
                symbol.type == STT_NOTYPE && std::ranges::count(kLinkerSymbols, symbol.name, &LinkerSymbol::name) != 0);
      if (symbol.is_default_version) add(symbol.name, roles | marks, i);
      if (symbol.version != 0)
        add(compose(symbol.name, '@', library.versions()[symbol.version]), marks | definition, i);
    }
    add_warnings(library);
  }

  // Each version has a symbol of its name, which packaging tools list. The suffix keeps it from any other symbol.
  void add_version_symbols() {
    if (!program_.is_dynamic) return;
    for (const VersionDefinition& version : options_.version_script.versions())
      add(compose(version.name, "@@", version.name), {Role::assigned, Role::versioned});
  }

  void add_linker_symbols() {
    for (const LinkerSymbol& symbol : linker_symbols(program_.arch)) {
      if (symbol.boundary == Boundary::dynamic && !program_.is_dynamic) continue;
      if (symbol.boundary == Boundary::frame_index && !options_.eh_frame_header) continue;
      Roles roles = Role::provided;
      roles.set(Role::hidden_if_provided, symbol.hidden);
      add(symbol.name, roles);
    }
    // GNU ld defines these whether or not anything asks, and tools look for them.
    if (program_.is_dynamic || !options_.has_own_layout()) {
      for (const char* name : {"_DYNAMIC", "_GLOBAL_OFFSET_TABLE_"}) add(name, Role::weak_reference);
    }
    if (!options_.is_shared_library() && !options_.has_own_layout()) {
      for (const char* name : {"_edata", "__bss_start", "_end"}) add(name, Role::weak_reference);
      for (const SymbolAlias& alias : program_.arch.symbol_aliases) add(alias.name, Role::weak_reference);
    }
    add_version_symbols();
    add(entry_name(options_), options_.entry || !options_.is_shared_library() ? kWanted : Role::root);
    add(options_.init_function, Role::root);
    add(options_.fini_function, Role::root);
  }

  void read_options() {
    if (!options_.is_relocatable()) add_linker_symbols();
    if (options_.is_relocatable() && options_.entry && !entry_address(options_)) add(*options_.entry, kWanted);
    for (const std::string& name : options_.undefined) add(name, kWanted);
    for (const std::string& name : options_.required) add(name, kWanted);

    for (const std::string& name : options_.hidden_symbols) add(name, Role::hidden);
    for (const auto& [name, roles] : program_.script.uses()) add(name, roles);
  }

  const Program& program_;
  const Options& options_;
  const bool has_wanted_definitions_ = !options_.wanted_definitions.empty();
  UseList list_{std::make_unique<OpenInput>()};
  OpenInput& input_ = *list_.input;
};

}  // namespace

UseList read_uses(const Program& program, InputId id) { return UseReader(program, id).read(); }

}  // namespace reweld
