// .dynsym's order, and the tables that hold only names and indices. They have no filler, so they are made anew
// whenever the set of dynamic symbols changes, from nothing but that set.
#include <algorithm>
#include <bit>

#include "reweld/layout/contents.h"
#include "reweld/layout/steps.h"
#include "reweld/resolve/steps.h"

namespace reweld {
namespace {

// The loader looks up only symbols that have an address here.
bool is_hashed(const Symbol& symbol) {
  return symbol.is(Trait::defined) || symbol.copied || symbol.needs.has(Role::canonical_plt);
}

u32 shape_of(const Program& program, SymbolId id) {
  const Symbol& symbol = program.symbols[id];
  if (!symbol.is(Trait::dynamic)) return 0;
  u64 version = symbol.is(Trait::imported) ? index_of(symbol.winner) << 16 | symbol.definition.version : symbol.version;
  if (symbol.is(Trait::implicit_version)) version = hash_text(implicit_version_of(program, id)).low;
  return combine(Hash{version, symbol.is(Trait::hidden_version) ? 1U : 0U}, is_hashed(symbol) ? 1 : 0).low | 1;
}

template <class T>
void append(std::vector<u8>& table, const T& record) {
  table.resize(table.size() + sizeof record);
  store(&table[table.size() - sizeof record], record);
}

class TableBuilder {
 public:
  TableBuilder(const Program& program, Placement& placement)
      : program_(program),
        options_(program.options),
        placement_(placement),
        layout_(placement.layout),
        tables_(placement.dynamic_tables) {}

  void build() {
    add_string("");
    name_libraries();
    order_symbols();
    number_symbols();
    if (options_.gnu_hash) build_gnu_hash();
    if (options_.sysv_hash) build_sysv_hash();
    define_versions();
    need_versions();
    list_symbol_versions();
  }

 private:
  struct Entry {
    SymbolId id;
    std::string_view name;
    Hash name_hash;
    u32 hash;
    u32 bucket;  // From 1; 0 if it is not hashed.
  };

  struct NeededLibrary {
    InputId id;
    u32 name;
    std::map<std::string_view, u16> versions;
  };

  u32 add_string(std::string_view text) {
    std::vector<u8>& strings = tables_[SectionId::dynamic_strings];
    const u32 offset = strings.size();
    strings.insert(strings.end(), text.begin(), text.end());
    strings.push_back(0);
    return offset;
  }

  void name_libraries() {
    layout_.library_names.clear();
    auto name = [&](i64 tag, std::string_view text) {
      if (!text.empty()) layout_.library_names.push_back({tag, add_string(text)});
    };
    for (const InputId id : program_.inputs.in_order()) {
      if (program_.inputs[id].kind != InputKind::shared_library || !program_.inputs[id].loaded) continue;
      name(DT_NEEDED, program_.inputs.file_of(id).needed_name());
      needed_.push_back({id, static_cast<u32>(layout_.library_names.back().value)});
    }
    name(DT_SONAME, options_.soname);
    name(options_.new_dynamic_tags ? DT_RUNPATH : DT_RPATH, options_.run_path);
    for (const std::string& library : options_.auxiliary_filters) name(DT_AUXILIARY, library);
    for (const std::string& library : options_.filters) name(DT_FILTER, library);
  }

  void order_symbols() {
    auto consider = [&](SymbolId id) {
      const Symbol& symbol = program_.symbols[id];
      if (symbol.is(Trait::dynamic)) entries_.push_back({id, {}, symbol.name_hash, 0, is_hashed(symbol) ? 1U : 0U});
    };
    for (size_t i = 0; i < layout_.dynamic_symbols.size(); i++) consider(layout_.dynamic_symbols[i]);
    program_.symbols.for_each_touched(Workers(1), [&](SymbolId id) {
      if (layout_[id].dynamic == 0) consider(id);
    });

    first_hashed_ = std::ranges::count(entries_, 0U, &Entry::bucket);
    bucket_count_ = (entries_.size() - first_hashed_) / 2 + 1;
    program_.workers.for_each_in_batches(entries_.size(), [&](size_t i) {
      Entry& entry = entries_[i];
      entry.name = dynamic_name_of(program_, entry.id);
      if (entry.bucket == 0) return;
      entry.hash = gnu_hash(entry.name);
      entry.bucket += entry.hash % bucket_count_;
    });
    std::ranges::sort(entries_, [](const Entry& a, const Entry& b) {
      return std::tie(a.bucket, a.name_hash) < std::tie(b.bucket, b.name_hash);
    });
  }

  void number_symbols() {
    placement_.new_dynamic_indices.resize(layout_.dynamic_symbols.size() + 1);
    for (size_t i = 0; i < layout_.dynamic_symbols.size(); i++) {
      if (program_.symbols[layout_.dynamic_symbols[i]].is(Trait::dynamic)) continue;
      SymbolPlace& place = layout_.symbols.edit(index_of(layout_.dynamic_symbols[i]));
      place.dynamic = place.dynamic_name = place.dynamic_shape = 0;
    }
    layout_.dynamic_symbols.clear();
    for (const Entry& entry : entries_) {
      layout_.dynamic_symbols.push_back(entry.id);
      SymbolPlace place = layout_[entry.id];
      if (place.dynamic != 0) placement_.new_dynamic_indices[place.dynamic] = layout_.dynamic_symbols.size();
      place.dynamic = layout_.dynamic_symbols.size();
      place.dynamic_name = add_string(entry.name);
      place.dynamic_shape = shape_of(program_, entry.id);
      layout_.symbols.set(index_of(entry.id), place);
    }
  }

  void build_gnu_hash() {
    constexpr u32 kSecondShift = 26;
    const u64 word = program_.arch.elf_class.word_size();
    const u32 word_bits = 8 * word;
    const u32 count = entries_.size() - first_hashed_;
    const u32 filter_words = std::bit_ceil(count * 12 / word_bits);
    std::vector<u8> filter(filter_words * word);
    std::vector<u32> buckets(bucket_count_);
    std::vector<u32> chain;
    for (size_t i = first_hashed_; i < entries_.size(); i++) {
      const Entry& entry = entries_[i];
      for (const u32 bit : {entry.hash % word_bits, (entry.hash >> kSecondShift) % word_bits}) {
        filter[entry.hash / word_bits % filter_words * word + bit / 8] |= 1 << (bit % 8);
      }
      if (buckets[entry.bucket - 1] == 0) buckets[entry.bucket - 1] = i + 1;
      const bool ends_bucket = i + 1 == entries_.size() || entries_[i + 1].bucket != entry.bucket;
      chain.push_back((entry.hash & ~1U) | (ends_bucket ? 1 : 0));
    }
    std::vector<u8>& table = tables_[SectionId::gnu_hash];
    append(table, std::array<u32, 4>{bucket_count_, first_hashed_ + 1, filter_words, kSecondShift});
    for (const Bytes part : {Bytes(filter), bytes_of_all(buckets), bytes_of_all(chain)})
      table.insert(table.end(), part.begin(), part.end());
  }

  void build_sysv_hash() {
    const u32 count = entries_.size() + 1;
    std::vector<u32> words(2 + 2 * size_t{count});
    words[0] = words[1] = count;
    for (u32 i = 1; i < count; i++)
      words[2 + count + i] = std::exchange(words[2 + sysv_hash(entries_[i - 1].name) % count], i);
    tables_[SectionId::sysv_hash].assign(bytes_of_all(words).begin(), bytes_of_all(words).end());
  }

  // Tools know a version's own symbol by its sharing the string.
  u32 string_for_version(std::string_view name) {
    const std::optional<SymbolId> id = program_.symbols.find(concat(name, "@@", name));
    return id && layout_[*id].dynamic != 0 ? layout_[*id].dynamic_name : add_string(name);
  }

  void define_versions() {
    std::vector<VersionDefinition> versions = options_.version_script.versions();
    for (const Entry& entry : entries_) {
      if (program_.symbols[entry.id].is(Trait::implicit_version))
        implicit_versions_[implicit_version_of(program_, entry.id)];
    }
    for (auto& [name, index] : implicit_versions_) {
      index = versions.size() + 2;
      versions.push_back({std::string(name)});
    }
    std::vector<u8>& table = tables_[SectionId::version_definitions];
    next_version_ = versions.size() + 2;
    layout_.version_definition_count = versions.empty() ? 0 : versions.size() + 1;
    if (versions.empty()) return;
    versions.insert(versions.begin(),
                    {options_.soname.empty() ? std::string(file_name_of(options_.output)) : options_.soname});
    for (size_t i = 0; i < versions.size(); i++) {
      std::vector<std::string> names = versions[i].parents;
      names.insert(names.begin(), versions[i].name);
      const u32 size = sizeof(Elf64_Verdef) + names.size() * sizeof(Elf64_Verdaux);
      append(table, Elf64_Verdef{VER_DEF_CURRENT, static_cast<u16>(i == 0 ? VER_FLG_BASE : 0), static_cast<u16>(i + 1),
                                 static_cast<u16>(names.size()), sysv_hash(names[0]), sizeof(Elf64_Verdef),
                                 i + 1 == versions.size() ? 0 : size});
      for (const std::string& name : names) {
        append(table, Elf64_Verdaux{string_for_version(name), &name == &names.back() ? 0 : u32{sizeof(Elf64_Verdaux)}});
      }
    }
  }

  u16& needed_version_of(const Symbol& symbol) {
    NeededLibrary& library = *std::ranges::find(needed_, symbol.winner, &NeededLibrary::id);
    return library.versions[program_.inputs.file_of(symbol.winner).versions[symbol.definition.version]];
  }

  // glibc has a version for each feature that its older loaders lack or get wrong, so that those refuse the program.
  void need_loader_features(NeededLibrary& libc) const {
    const std::vector<std::string>& offered = program_.inputs.file_of(libc.id).versions;
    auto need = [&](std::string_view version, bool is_used, std::optional<bool> is_asked_for) {
      if (is_used && is_asked_for.value_or(std::ranges::find(offered, version) != offered.end()))
        libc.versions[version];
    };
    need("GLIBC_ABI_DT_RELR", options_.pack_relative_relocations, true);
    need("GLIBC_ABI_GNU2_TLS", program_.demands().thread_descriptors, options_.tag_thread_descriptors);
    need("GLIBC_ABI_GNU_TLS", std::ranges::count(entries_, "___tls_get_addr", &Entry::name) != 0,
         options_.tag_thread_calls);
  }

  void need_versions() {
    for (const Entry& entry : entries_) {
      const Symbol& symbol = program_.symbols[entry.id];
      if (symbol.is(Trait::imported) && symbol.definition.version != 0) needed_version_of(symbol);
    }
    for (NeededLibrary& library : needed_) {
      if (program_.inputs.file_of(library.id).soname.starts_with("libc.so.")) need_loader_features(library);
    }
    std::erase_if(needed_, [](const NeededLibrary& library) { return library.versions.empty(); });
    layout_.version_need_count = needed_.size();
    std::vector<u8>& table = tables_[SectionId::version_needs];
    for (NeededLibrary& library : needed_) {
      const u32 size = sizeof(Elf64_Verneed) + library.versions.size() * sizeof(Elf64_Vernaux);
      append(table, Elf64_Verneed{VER_NEED_CURRENT, static_cast<u16>(library.versions.size()), library.name,
                                  sizeof(Elf64_Verneed), &library == &needed_.back() ? 0 : size});
      for (auto& [name, index] : library.versions) {
        index = next_version_++;
        const bool is_last = name == library.versions.rbegin()->first;
        append(table,
               Elf64_Vernaux{sysv_hash(name), 0, index, add_string(name), is_last ? 0 : u32{sizeof(Elf64_Vernaux)}});
      }
    }
  }

  void list_symbol_versions() {
    std::vector<u8>& table = tables_[SectionId::symbol_versions];
    if (needed_.empty() && layout_.version_definition_count == 0) return;
    append<u16>(table, VER_NDX_LOCAL);
    for (const Entry& entry : entries_) {
      const Symbol& symbol = program_.symbols[entry.id];
      u16 version = VER_NDX_GLOBAL;
      if (symbol.is(Trait::defined)) version = symbol.version;
      if (symbol.is(Trait::implicit_version)) version = implicit_versions_[implicit_version_of(program_, entry.id)];
      if (symbol.is(Trait::defined) && symbol.is(Trait::hidden_version)) version |= kHiddenVersion;
      if (symbol.is(Trait::imported) && symbol.definition.version != 0) version = needed_version_of(symbol);
      append(table, version);
    }
  }

  const Program& program_;
  const Options& options_;
  Placement& placement_;
  Layout& layout_;
  std::map<SectionId, std::vector<u8>>& tables_;
  std::vector<Entry> entries_;
  std::vector<NeededLibrary> needed_;
  std::map<std::string_view, u16> implicit_versions_;
  u32 first_hashed_ = 0;
  u32 bucket_count_ = 0;
  u16 next_version_ = 0;
};

}  // namespace

bool dynamic_symbols_changed(const Program& program, const Layout& layout) {
  for (size_t i = 0; i < program.inputs.size(); i++) {
    const Input& now = program.inputs[static_cast<InputId>(i)];
    const Input& before = program.inputs.before(static_cast<InputId>(i));
    const bool is_library = now.kind == InputKind::shared_library || before.kind == InputKind::shared_library;
    if (is_library && (now.loaded != before.loaded || (now.loaded && now.content != before.content))) return true;
    if ((now.loaded && now.demands.thread_descriptors) != (before.loaded && before.demands.thread_descriptors))
      return true;
  }
  bool changed = false;
  program.symbols.for_each_touched(
      Workers(1), [&](SymbolId id) { changed = changed || shape_of(program, id) != layout[id].dynamic_shape; });
  return changed;
}

void build_dynamic_tables(const Program& program, Placement& placement) {
  if (program.is_dynamic) TableBuilder(program, placement).build();
}

}  // namespace reweld
