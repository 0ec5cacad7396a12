// The compiler has to know which of its symbols win and which are used from outside, and only the linker can say.
// So the plugin lists each file's symbols, a stand-in object with those symbols takes the file's place, and the
// ordinary resolver answers. The plugin then compiles the files that were loaded, and the real link starts afresh.
//
// Compiled code may call what no intermediate code did, such as the compiler's helper functions. If the members that
// this loads turn out to concern the intermediate code, it is compiled again with those members loaded from the start.
#include "reweld/lto/lto.h"

#include <plugin-api.h>

#include <algorithm>
#include <functional>
#include <set>

#include "plugin_host.h"
#include "reweld/elf/dependent_libraries.h"
#include "reweld/elf/object_builder.h"
#include "reweld/errors/errors.h"
#include "reweld/resolve/resolve.h"
#include "reweld/resolve/steps.h"

namespace reweld {
namespace {

// An input's identity from one catalog to the next.
using Location = std::pair<std::string, u64>;

Location location_of(const Inputs& inputs, InputId id) {
  return {inputs.file_of(id).path, inputs.member_of(id).offset};
}

bool is_reference(const BytecodeSymbol& symbol) { return symbol.kind == LDPK_UNDEF || symbol.kind == LDPK_WEAKUNDEF; }

// Its global symbols are the file's, in order.
std::vector<u8> stand_in_for(const std::vector<BytecodeSymbol>& symbols, const Arch& arch) {
  constexpr SectionHeader kEmpty{.type = SHT_NOBITS, .flags = SHF_ALLOC};
  constexpr std::array<u8, 4> kVisibilities{STV_DEFAULT, STV_PROTECTED, STV_INTERNAL, STV_HIDDEN};  // By LDPV_*.
  ObjectBuilder object(arch.elf_class, arch.elf_machine);
  std::map<std::string_view, u32> sections{{"", object.add_section(".bss", kEmpty)}};
  for (const BytecodeSymbol& symbol : symbols) {
    if (is_reference(symbol) || sections.contains(symbol.comdat)) continue;
    const u32 group = object.add_group(true);
    object[group].header.info = object.add_symbol(symbol.comdat, {}, group);
    sections[symbol.comdat] = object.add_section(".bss", kEmpty, group);
  }
  for (const BytecodeSymbol& symbol : symbols) {
    const bool weak = symbol.kind == LDPK_WEAKDEF || symbol.kind == LDPK_WEAKUNDEF;
    const bool common = symbol.kind == LDPK_COMMON;
    const ElfSymbol entry{.info = symbol_info(weak ? STB_WEAK : STB_GLOBAL, STT_NOTYPE),
                          .other = kVisibilities.at(symbol.visibility),
                          .section = common ? u16{SHN_COMMON} : u16{SHN_UNDEF},
                          .size = symbol.size};
    object.add_symbol(symbol.name, entry, is_reference(symbol) || common ? 0 : sections[symbol.comdat]);
  }
  return std::move(object).finish();
}

InputFile made_file(std::string name, std::vector<u8> content, const InputFile& in_place_of, bool lazy) {
  InputFile file;
  file.path = std::move(name);
  file.format = FileFormat::object;
  file.members.push_back({.size = content.size()});
  file.made = std::move(content);
  file.positions = in_place_of.positions;
  file.lazy = lazy;
  return file;
}

std::string compiled_object_name(size_t index) { return concat("<LTO object ", index + 1, '>'); }

void add_requested_inputs(Options& options, const CompiledCode& code) {
  const bool ends_as_needed = options.inputs.back().as_needed;
  InputArgument argument{.as_needed = true, .static_only = options.inputs.back().static_only};
  for (const std::string& path : code.other_files) options.inputs.emplace_back(argument).name = path;
  argument.kind = InputArgument::Kind::library;
  for (const std::string& name : code.libraries) options.inputs.emplace_back(argument).name = name;
  argument.kind = InputArgument::Kind::dependent_library;
  argument.as_needed = ends_as_needed;
  for (size_t i = 0; i < code.objects.size() && options.dependent_libraries && !options.is_relocatable(); i++) {
    argument.named_by = compiled_object_name(i);
    for (const std::string& name : read_dependent_libraries(argument.named_by, code.objects[i]))
      options.inputs.emplace_back(argument).name = name;
  }
  options.search_directories.insert(options.search_directories.end(), code.directories.begin(), code.directories.end());
}

class Optimiser {
 public:
  Optimiser(const Options& options, const Workers& workers, Diagnostics& diagnostics, TimeTrace& trace)
      : options_(options),
        with_plugin_(options),
        workers_(workers),
        diagnostics_(diagnostics),
        trace_(trace),
        catalog_(find_inputs(with_plugin_, {}, workers)) {
    options_.plugin.clear();  // Whatever it does not claim is machine code.
    claim_files();
  }

  Inputs optimise(Options& options) {
    CompiledCode code = compile();
    while (concerns_late_members(code)) code = compile();
    options = options_after(code);
    return inputs_after(options, std::move(code.objects), false);
  }

 private:
  struct Claimed {
    BytecodeFile file;
    std::vector<BytecodeSymbol> symbols;
  };

  CompiledCode compile() {
    Options options = options_;
    Catalog catalog = find_replacing(options, std::bind_front(&Optimiser::add_stand_in, this));
    Program program(options, keeping_loaded(std::move(catalog), options), workers_, nullptr);
    Problems problems;
    resolve_names(program, problems, trace_);
    stop_if_any(problems, program, diagnostics_);
    claim_definitions(program);
    choose_exports(program, program.symbols);

    const std::vector<BytecodeFile> loaded = loaded_files(program);
    const auto span = trace_.span("compile intermediate code");
    return loaded.empty() ? CompiledCode{} : compile_bytecode(with_plugin_, loaded, diagnostics_);
  }

  [[nodiscard]] Options options_after(const CompiledCode& code) const {
    Options options = options_;
    add_requested_inputs(options, code);
    options.hidden_symbols = excluded_names_;
    return options;
  }

  // The compiled objects stand where the first file that they came from stood.
  Inputs inputs_after(Options& options, std::vector<std::vector<u8>> objects, bool with_unloaded_bytecode) {
    auto add_objects = [&](const InputFile& in_place_of, std::vector<InputFile>& files) {
      for (size_t i = 0; i < objects.size(); i++)
        files.push_back(made_file(compiled_object_name(i), std::move(objects[i]), in_place_of, false));
      objects.clear();
    };
    Catalog catalog = find_replacing(options, [&](auto& file, const Member& member, auto& files) {
      const Location location{file.path, member.offset};
      if (location == first_loaded_) add_objects(file, files);
      if (with_unloaded_bytecode && !loaded_.contains(location)) add_stand_in(file, member, files);
    });
    InputFile last;
    last.positions = catalog.files.back().positions;
    add_objects(last, catalog.files);
    return keeping_loaded(std::move(catalog), options);
  }

  // A member stays loaded, with its constructors, even if the reference that loaded it has been optimised away.
  [[nodiscard]] Inputs keeping_loaded(Catalog catalog, const Options& options) const {
    Inputs inputs(std::move(catalog), {}, options);
    for (const InputId id : inputs.in_order()) {
      if (inputs[id].kind != InputKind::object || !loaded_.contains(origin_of(inputs, id))) continue;
      inputs[id].lazy = false;
      inputs[id].loaded = true;
    }
    return inputs;
  }

  // Tries the link with the compiled code, and notes what the next compilation has to know.
  bool concerns_late_members(const CompiledCode& code) {
    if (options_.is_relocatable()) return false;
    Options options = options_after(code);
    Program program(options, inputs_after(options, code.objects, true), workers_, nullptr);
    Problems unreported;
    resolve_names(program, unreported, trace_);
    const size_t known = loaded_.size() + needed_names_.size();
    for (const OpenInput* input : program.rendered()) {
      if (!input->object) continue;
      const bool is_bytecode = bytecode_of(program.inputs, input->id) != nullptr;
      const bool is_late = program.inputs[input->id].lazy;
      if (is_bytecode) loaded_.insert(origin_of(program.inputs, input->id));
      for (u32 use = 0; use < input->uses.size(); use++) {
        const Symbol& symbol = program.symbols[input->uses[use].symbol];
        if (is_bytecode && symbol.is(Trait::referenced) && program.wins(*input, use))
          needed_names_.insert(symbol.name_hash);
        if (!internal_names_.contains(symbol.name_hash)) continue;
        if (is_late && !is_spare_function(*input, use)) loaded_.insert(origin_of(program.inputs, input->id));
        if (input->uses[use].roles.has(Role::strong_reference) && !is_compiled(program.inputs, symbol.winner))
          needed_names_.insert(symbol.name_hash);
      }
    }
    return loaded_.size() + needed_names_.size() != known;
  }

  // One more copy of an inline function does no harm, unlike one of a variable.
  static bool is_spare_function(const OpenInput& input, u32 use) {
    return input.origins[use] == kNoUse ||
           (input.uses[use].roles.has(Role::weak) && input.object->symbols()[input.origins[use]].type() == STT_FUNC);
  }

  [[nodiscard]] bool is_compiled(const Inputs& inputs, InputId id) const {
    return inputs[id].kind == InputKind::object && !inputs.file_of(id).mapping && bytecode_of(inputs, id) == nullptr;
  }

  [[nodiscard]] Location origin_of(const Inputs& inputs, InputId id) const {
    const Claimed* claimed = bytecode_of(inputs, id);
    return claimed != nullptr ? Location{claimed->file.path, claimed->file.offset} : location_of(inputs, id);
  }

  void claim_files() {
    std::vector<BytecodeFile> files;
    std::vector<std::string> needing_a_claim;
    for (const InputFile& file : catalog_.files) {
      if (file.format == FileFormat::shared_library) continue;
      for (const Member& member : file.members) {
        const Bytes content = file.content().subspan(member.offset, member.size);
        const Bytecode bytecode = format_of(content) == FileFormat::bitcode
                                      ? Bytecode::only
                                      : ObjectFile(file.name_of(member), content).bytecode();
        if (bytecode == Bytecode::none) continue;
        files.push_back({file.path, member.offset, content});
        needing_a_claim.push_back(bytecode == Bytecode::only ? file.name_of(member) : "");
      }
    }
    std::vector<Claim> claims = read_bytecode_symbols(with_plugin_, files, diagnostics_);
    for (size_t i = 0; i < files.size(); i++) {
      if (claims[i].claimed) {
        claimed_[{files[i].path, files[i].offset}] = {files[i], std::move(claims[i].symbols)};
      } else if (!needing_a_claim[i].empty()) {
        fail(needing_a_claim[i], ": holds intermediate code that ", file_name_of(with_plugin_.plugin), " cannot read",
             "\n>>> link with the compiler that made it");
      }
    }
  }

  // Finds the inputs, takes the claimed members out, and lets `replace` add files where they were.
  template <class Replace>
  Catalog find_replacing(Options& options, Replace replace) {
    Catalog catalog = find_inputs(options, {}, workers_);
    stood_for_.clear();
    std::vector<InputFile> files;
    for (InputFile& file : catalog.files) {
      std::erase_if(file.members, [&](const Member& member) {
        if (!claimed_.contains({file.path, member.offset})) return false;
        replace(file, member, files);
        return true;
      });
      files.push_back(std::move(file));
    }
    catalog.files = std::move(files);
    return catalog;
  }

  // It keeps the member's name and archive, for messages and for --exclude-libs.
  void add_stand_in(const InputFile& file, const Member& member, std::vector<InputFile>& files) {
    const Claimed& claimed = claimed_[{file.path, member.offset}];
    const bool is_in_archive = file.format == FileFormat::archive;
    const std::string name = is_in_archive ? file.member_names.substr(member.name_offset, member.name_size) : file.path;
    files.push_back(made_file(name, stand_in_for(claimed.symbols, *catalog_.arch), file, file.lazy));
    files.back().archive = file.archive;
    stood_for_[files.back().made.data()] = &claimed;
  }

  [[nodiscard]] const Claimed* bytecode_of(const Inputs& inputs, InputId id) const {
    if (inputs[id].kind != InputKind::object) return nullptr;
    const auto found = stood_for_.find(inputs.file_of(id).made.data());
    return found == stood_for_.end() ? nullptr : found->second;
  }

  std::vector<BytecodeFile> loaded_files(const Program& program) {
    std::vector<BytecodeFile> files;
    first_loaded_.reset();
    internal_names_.clear();
    excluded_names_.clear();
    for (const OpenInput* input : program.rendered()) {
      if (!input->object) continue;
      const Location location = origin_of(program.inputs, input->id);
      loaded_.insert(location);
      const Claimed* claimed = bytecode_of(program.inputs, input->id);
      // The plugin leaves such an object to the linker, and only compiles its code for the other device.
      if (input->object->has_offload_code())
        files.push_back({location.first, location.second, program.inputs.content_of(input->id)});
      if (claimed == nullptr) continue;
      first_loaded_ = first_loaded_.value_or(location);
      BytecodeFile& file = files.emplace_back(claimed->file);
      for (u32 use = 0; use < claimed->symbols.size(); use++) {
        const SymbolId id = input->uses[use].symbol;
        const int resolution =
            file.resolutions.emplace_back(resolution_of(program, *input, use, claimed->symbols[use]));
        if (resolution == LDPR_PREVAILING_DEF_IRONLY || resolution == LDPR_PREVAILING_DEF_IRONLY_EXP)
          internal_names_.insert(program.symbols[id].name_hash);
        if (program.inputs[input->id].excluded && program.wins(*input, use))
          excluded_names_.emplace_back(program.symbols.name(id));
      }
    }
    return files;
  }

  [[nodiscard]] int resolution_of(const Program& program, const OpenInput& input, u32 use,
                                  const BytecodeSymbol& own) const {
    const SymbolId id = input.uses[use].symbol;
    const Symbol& symbol = program.symbols[id];
    const bool won_by_bytecode = bytecode_of(program.inputs, symbol.winner) != nullptr;
    if (is_reference(own)) {
      if (symbol.winner == InputId::none) return LDPR_UNDEF;
      if (symbol.is(Trait::imported)) return LDPR_RESOLVED_DYN;
      return won_by_bytecode && !is_wrapping(own.name) ? LDPR_RESOLVED_IR : LDPR_RESOLVED_EXEC;
    }
    if (!program.wins(input, use)) return won_by_bytecode ? LDPR_PREEMPTED_IR : LDPR_PREEMPTED_REG;
    const bool is_used_outside = program.symbols.any_xref(id, [&](const Xref& xref) {
      return program.is_loaded(xref) && bytecode_of(program.inputs, xref.input) == nullptr;
    });
    // A versioned symbol also has another name, by which it may be used.
    if (is_used_outside || symbol.is(Trait::root) || needed_names_.contains(symbol.name_hash) ||
        is_wrapping(own.name) || own.name.find('@') != std::string::npos || options_.is_relocatable()) {
      return LDPR_PREVAILING_DEF;
    }
    // The compiled code may yet call a library that nothing needs so far, and a stand-in does not tell data from code.
    auto is_by_library = [&](const Xref& m) { return program.inputs[m.input].kind == InputKind::shared_library; };
    const bool may_be_exported =
        !symbol.is(Trait::local) && (options_.dynamic_list_data || program.symbols.any_xref(id, is_by_library));
    return symbol.is(Trait::exported) || may_be_exported ? LDPR_PREVAILING_DEF_IRONLY_EXP : LDPR_PREVAILING_DEF_IRONLY;
  }

  // The compiler knows nothing of --wrap, so it must keep all three names of a wrapped symbol.
  [[nodiscard]] bool is_wrapping(std::string_view name) const {
    if (name.starts_with("__wrap_") || name.starts_with("__real_")) name.remove_prefix(std::strlen("__wrap_"));
    return std::ranges::binary_search(options_.wrapped, name);
  }

  Options options_;
  Options with_plugin_;
  const Workers& workers_;
  Diagnostics& diagnostics_;
  TimeTrace& trace_;
  Catalog catalog_;  // Holds the content of the claimed files.
  std::map<Location, Claimed> claimed_;
  std::map<const u8*, const Claimed*> stood_for_;  // By the stand-in's content.
  std::set<Location> loaded_;
  std::optional<Location> first_loaded_;
  std::set<Hash> internal_names_;  // Those that the compiler was free to drop or make local.
  std::set<Hash> needed_names_;    // Those that it must keep, since its own code calls them.
  std::vector<std::string> excluded_names_;
};

}  // namespace

Inputs optimise_inputs(Options& options, const Workers& workers, Diagnostics& diagnostics, TimeTrace& trace) {
  return Optimiser(options, workers, diagnostics, trace).optimise(options);
}

}  // namespace reweld
