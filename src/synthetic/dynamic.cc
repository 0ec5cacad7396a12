// .dynamic tells the loader where the other tables are.

#include "sections.h"

namespace reweld {
namespace {

class EntryList {
 public:
  EntryList(const Program& program, const Layout& layout)
      : program_(program), options_(program.options), layout_(layout), entries_(layout.library_names) {}

  std::vector<DynamicEntry> list(u64 relative_count) {
    add_initialisers();
    add_symbol_tables();
    add_relocations(relative_count);
    add_flags();
    if (!options_.is_shared_library() && !options_.read_only_dynamic) add(DT_DEBUG, 0);  // The loader writes it.
    // Tools that add entries, such as patchelf, count on some to spare.
    entries_.resize(entries_.size() + 1 + options_.spare_dynamic_tags);
    return std::move(entries_);
  }

 private:
  void add(i64 tag, u64 value) { entries_.push_back({tag, value}); }

  bool add_section(SectionId id, i64 address_tag, i64 size_tag = DT_NULL) {
    if (layout_[id].size == 0) return false;
    add(address_tag, raw(layout_[id].address));
    if (size_tag != DT_NULL) add(size_tag, layout_[id].size);
    return true;
  }

  void add_function(i64 tag, std::string_view name) {
    const std::optional<SymbolId> id = program_.symbols.find(name);
    if (id && program_.symbols[*id].is(Trait::defined)) add(tag, raw(layout_[*id].address));
  }

  void add_initialisers() {
    add_function(DT_INIT, options_.init_function);
    add_function(DT_FINI, options_.fini_function);
    add_section(SectionId::preinit_array, DT_PREINIT_ARRAY, DT_PREINIT_ARRAYSZ);
    add_section(SectionId::init_array, DT_INIT_ARRAY, DT_INIT_ARRAYSZ);
    add_section(SectionId::fini_array, DT_FINI_ARRAY, DT_FINI_ARRAYSZ);
  }

  void add_symbol_tables() {
    add_section(SectionId::sysv_hash, DT_HASH);
    add_section(SectionId::gnu_hash, DT_GNU_HASH);
    add_section(SectionId::dynamic_strings, DT_STRTAB, DT_STRSZ);
    add_section(SectionId::dynamic_symbols, DT_SYMTAB);
    add(DT_SYMENT, program_.arch.elf_class.symbol_size());
    add_section(SectionId::symbol_versions, DT_VERSYM);
    if (add_section(SectionId::version_definitions, DT_VERDEF)) add(DT_VERDEFNUM, layout_.version_definition_count);
    if (add_section(SectionId::version_needs, DT_VERNEED)) add(DT_VERNEEDNUM, layout_.version_need_count);
  }

  void add_relocations(u64 relative_count) {
    const ElfClass elf_class = program_.arch.elf_class;
    const bool addends = elf_class.has_addends();
    add_section(SectionId::plt_got, DT_PLTGOT);
    if (add_section(SectionId::plt_relocations, DT_JMPREL, DT_PLTRELSZ)) add(DT_PLTREL, addends ? DT_RELA : DT_REL);
    if (const AddressRange table = dynamic_relocation_table(layout_); table.size != 0) {
      add(addends ? DT_RELA : DT_REL, raw(table.start));
      add(addends ? DT_RELASZ : DT_RELSZ, table.size);
      add(addends ? DT_RELAENT : DT_RELENT, elf_class.relocation_size());
      add(addends ? DT_RELACOUNT : DT_RELCOUNT, relative_count);
    }
    if (add_section(SectionId::packed_relocations, kTagRelr, kTagRelrSize)) add(kTagRelrEntry, elf_class.word_size());
  }

  void add_flags() {
    const InputDemands& demands = program_.demands;
    const bool is_library = options_.is_shared_library();
    u64 flags = options_.dynamic_flags;
    u64 flags_1 = options_.dynamic_flags_1;
    if (options_.bind_now) flags |= DF_BIND_NOW;
    if (options_.bind_now) flags_1 |= DF_1_NOW;
    if (options_.kind == OutputKind::position_independent_executable) flags_1 |= DF_1_PIE;
    if (is_library && demands.static_thread_locals) flags |= DF_STATIC_TLS;
    if (is_library && options_.symbolic == Symbolic::all && options_.dynamic_list.empty()) flags |= DF_SYMBOLIC;
    if (demands.text_relocations) flags |= DF_TEXTREL;
    if (demands.text_relocations) add(DT_TEXTREL, 0);
    if (flags != 0) add(DT_FLAGS, flags);
    if (flags_1 != 0) add(DT_FLAGS_1, flags_1);
    constexpr DynamicEntry kUnique{0x6ffffdf4, 1};  // DT_GNU_FLAGS_1 and DF_GNU_1_UNIQUE
    if (options_.loaded_once) entries_.push_back(kUnique);
    if (program_.arch.plt_tags == nullptr || layout_.plt_symbols.size() == 0) return;
    const OutputSection& called = layout_[layout_.called_plt()];
    std::ranges::copy(program_.arch.plt_tags(layout_.kind.plt, {called.address, called.size}, demands.variant_calls),
                      std::back_inserter(entries_));
  }

  const Program& program_;
  const Options& options_;
  const Layout& layout_;
  std::vector<DynamicEntry> entries_;
};

void write_dynamic_section(const Output& output) {
  const ElfClass elf_class = output.program.arch.elf_class;
  u8* next = output.all_of(SectionId::dynamic).data();
  for (const DynamicEntry& entry :
       EntryList(output.program, output.layout).list(leading_relative_relocations(output))) {
    elf_class.write(next, entry);
    next += elf_class.dynamic_entry_size();
  }
}

}  // namespace

const SyntheticSection kDynamicSection{
    .id = SectionId::dynamic,
    .header = {".dynamic",
               SHT_DYNAMIC,
               SHF_ALLOC | SHF_WRITE,
               kWordSize,
               {sizeof(Elf32_Dyn), sizeof(Elf64_Dyn)},
               SectionId::dynamic_strings},
    .prepare =
        [](const Program& program, const LayoutKind&, OutputSection& section) {
          if (!program.options.read_only_dynamic) return;
          section.flags = SHF_ALLOC;
          section.relro = false;
        },
    .is_needed = never_when_empty,
    .size =
        [](const Program& program, const Layout& layout) {
          return program.is_dynamic
                     ? EntryList(program, layout).list(0).size() * program.arch.elf_class.dynamic_entry_size()
                     : 0;
        },
    .write = write_dynamic_section,
};

}  // namespace reweld
