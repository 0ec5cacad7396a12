// The compiler has to know which of its symbols win and which are used from outside, and only the linker can say.
// So the plugin lists each file's symbols, a stand-in object with those symbols takes the file's place, and the
// ordinary resolver answers. The plugin then compiles the files that were loaded, and the real link starts afresh.
#include "reweld/link/lto.h"

#include <plugin-api.h>

#include <algorithm>
#include <set>

#include "plugin_host.h"
#include "reweld/elf/object_builder.h"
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

class Optimiser {
 public:
  Optimiser(Options options, const Workers& workers, Diagnostics& diagnostics)
      : options_(std::move(options)), workers_(workers), diagnostics_(diagnostics) {}

  CompiledCode compile(TimeTrace& trace) {
    Catalog catalog = find_inputs(options_, {}, workers_);
    claim_files(catalog);
    options_.plugin.swap(plugin_);  // Whatever it has not claimed is machine code.
    Program program(options_, Inputs(with_stand_ins(std::move(catalog)), {}, options_), workers_, nullptr);
    Problems problems;
    resolve_names(program, problems, trace);
    stop_if_any(problems, program, diagnostics_);
    claim_definitions(program);
    derive_traits(program);
    options_.plugin.swap(plugin_);

    const std::vector<BytecodeFile> loaded = loaded_files(program);
    const auto span = trace.span("compile intermediate code");
    return loaded.empty() ? CompiledCode{} : compile_bytecode(options_, loaded, diagnostics_);
  }

  Inputs final_inputs(Catalog catalog, std::vector<std::vector<u8>> objects, const Options& options) const {
    Inputs inputs(
        rebuilt(std::move(catalog),
                [&](const InputFile& file, const Member& member, auto& files) {
                  if (Location{file.path, member.offset} != first_loaded_) return;
                  for (size_t i = 0; i < objects.size(); i++) {
                    files.push_back(made_file(concat("<LTO object ", i + 1, '>'), std::move(objects[i]), file, false));
                  }
                }),
        {}, options);
    // A member stays loaded, with its constructors, even if the reference that loaded it has been optimised away.
    for (const InputId id : inputs.in_order()) {
      if (inputs[id].kind != InputKind::object || !loaded_objects_.contains(location_of(inputs, id))) continue;
      inputs[id].lazy = false;
      inputs[id].loaded = true;
    }
    return inputs;
  }

 private:
  struct Claimed {
    BytecodeFile file;
    std::vector<BytecodeSymbol> symbols;
  };

  void claim_files(const Catalog& catalog) {
    std::vector<BytecodeFile> files;
    std::vector<std::string> needing_a_claim;
    for (const InputFile& file : catalog.files) {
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
    std::vector<Claim> claims = read_bytecode_symbols(options_, files, diagnostics_);
    for (size_t i = 0; i < files.size(); i++) {
      if (claims[i].claimed) {
        claimed_[{files[i].path, files[i].offset}] = {files[i], std::move(claims[i].symbols)};
      } else if (!needing_a_claim[i].empty()) {
        fail(needing_a_claim[i], ": holds intermediate code that ", file_name_of(options_.plugin), " cannot read",
             "\n>>> link with the compiler that made it");
      }
    }
  }

  // Takes the claimed members out, and lets `replace` add files where they were.
  template <class Replace>
  Catalog rebuilt(Catalog catalog, Replace replace) const {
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

  Catalog with_stand_ins(Catalog catalog) {
    const Arch& arch = *catalog.arch;
    return rebuilt(std::move(catalog), [&](const InputFile& file, const Member& member, auto& files) {
      const Claimed& claimed = claimed_[{file.path, member.offset}];
      files.push_back(made_file(file.name_of(member), stand_in_for(claimed.symbols, arch), file, file.lazy));
      stood_for_[files.back().made.data()] = &claimed;
    });
  }

  [[nodiscard]] const Claimed* bytecode_of(const Program& program, InputId id) const {
    if (program.inputs[id].kind != InputKind::object) return nullptr;
    const auto found = stood_for_.find(program.inputs.file_of(id).made.data());
    return found == stood_for_.end() ? nullptr : found->second;
  }

  std::vector<BytecodeFile> loaded_files(const Program& program) {
    std::vector<BytecodeFile> files;
    for (const OpenInput* input : program.rendered()) {
      const Claimed* claimed = bytecode_of(program, input->id);
      if (claimed == nullptr) {
        if (input->object) loaded_objects_.insert(location_of(program.inputs, input->id));
        continue;
      }
      if (files.empty()) first_loaded_ = {claimed->file.path, claimed->file.offset};
      BytecodeFile& file = files.emplace_back(claimed->file);
      for (u32 use = 0; use < claimed->symbols.size(); use++) {
        file.resolutions.push_back(resolution_of(program, *input, use, claimed->symbols[use]));
      }
    }
    return files;
  }

  [[nodiscard]] int resolution_of(const Program& program, const OpenInput& input, u32 use,
                                  const BytecodeSymbol& own) const {
    const SymbolId id = input.uses[use].symbol;
    const Symbol& symbol = program.symbols[id];
    const bool won_by_bytecode = bytecode_of(program, symbol.winner) != nullptr;
    if (is_reference(own)) {
      if (symbol.winner == InputId::none) return LDPR_UNDEF;
      if (symbol.is(Trait::imported)) return LDPR_RESOLVED_DYN;
      return won_by_bytecode && !is_wrapping(own.name) ? LDPR_RESOLVED_IR : LDPR_RESOLVED_EXEC;
    }
    if (!program.wins(input, use)) return won_by_bytecode ? LDPR_PREEMPTED_IR : LDPR_PREEMPTED_REG;
    const bool is_used_outside = program.symbols.any_mention(id, [&](const Mention& mention) {
      return program.is_loaded(mention) && bytecode_of(program, mention.input) == nullptr;
    });
    if (is_used_outside || is_wrapping(own.name) || options_.kind == OutputKind::relocatable)
      return LDPR_PREVAILING_DEF;
    // The compiled code may yet call a library that nothing needs so far.
    const bool may_be_exported = !symbol.is(Trait::local) && program.symbols.any_mention(id, [&](const Mention& m) {
      return program.inputs[m.input].kind == InputKind::shared_library;
    });
    return symbol.is(Trait::exported) || may_be_exported ? LDPR_PREVAILING_DEF_IRONLY_EXP : LDPR_PREVAILING_DEF_IRONLY;
  }

  // The compiler does not see which name leads to which.
  [[nodiscard]] bool is_wrapping(std::string_view name) const {
    if (name.starts_with("__wrap_") || name.starts_with("__real_")) name.remove_prefix(std::strlen("__wrap_"));
    return std::ranges::find(options_.wrapped, name) != options_.wrapped.end();
  }

  Options options_;
  std::string plugin_;
  const Workers& workers_;
  Diagnostics& diagnostics_;
  std::map<Location, Claimed> claimed_;
  std::map<const u8*, const Claimed*> stood_for_;  // By the stand-in's content.
  std::set<Location> loaded_objects_;
  Location first_loaded_;
};

void add_requested_inputs(Options& options, const CompiledCode& code) {
  InputArgument argument{.as_needed = true, .static_only = options.inputs.back().static_only};
  for (const std::string& path : code.other_files) options.inputs.emplace_back(argument).name = path;
  argument.kind = InputArgument::Kind::library;
  for (const std::string& name : code.libraries) options.inputs.emplace_back(argument).name = name;
  options.search_directories.insert(options.search_directories.end(), code.directories.begin(), code.directories.end());
}

}  // namespace

Inputs optimise_inputs(Options& options, const Workers& workers, Diagnostics& diagnostics, TimeTrace& trace) {
  Optimiser optimiser(options, workers, diagnostics);
  CompiledCode code = optimiser.compile(trace);
  options.plugin.clear();
  add_requested_inputs(options, code);
  return optimiser.final_inputs(find_inputs(options, {}, workers), std::move(code.objects), options);
}

}  // namespace reweld
