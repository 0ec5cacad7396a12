#include "reweld/layout/layout.h"

#include "reweld/base/serialization.h"

namespace reweld {

ShortOffset::ShortOffset(SectionOffset offset) : value_(raw(offset)) {
  if (raw(offset) > UINT32_MAX) fail("a table of the output exceeds the limit of 4 GiB");
}

SectionId Layout::find(std::string_view name) const {
  for (; named_count_ < sections.size(); named_count_++) {
    if (named_count_ >= index_of(SectionId::first_named))
      ids_by_name_.emplace(sections[named_count_].name, static_cast<SectionId>(named_count_));
  }
  const auto found = ids_by_name_.find(name);
  return found == ids_by_name_.end() ? SectionId::none : found->second;
}

SectionId Layout::add(OutputSection section) {
  sections.push_back(std::move(section));
  return static_cast<SectionId>(sections.size() - 1);
}

std::vector<SectionId> Layout::ids() const {
  std::vector<SectionId> all;
  for (size_t id = 1; id < sections.size(); id++) all.push_back(static_cast<SectionId>(id));
  return all;
}

const RunList& Layout::runs(SectionId id) const {
  if (const auto changed = new_run_lists_.find(id); changed != new_run_lists_.end()) return changed->second;
  const auto [stored, is_new] = stored_run_lists_.try_emplace(id);
  if (is_new && store_ != nullptr) {
    const std::span<const Run> runs = store_->get_array<Run>({Table::runs, static_cast<u32>(id)});
    stored->second.assign(runs.begin(), runs.end());
  }
  return stored->second;
}

AddressRange Layout::thread_block() const {
  std::optional<Address> start;
  Address end{};
  for (const OutputSection& section : sections) {
    if (!section.present || !section.is_thread_local()) continue;
    start = std::min(start.value_or(section.address), section.address);
    end = std::max(end, section.address + section.visible_size());
  }
  return start ? AddressRange{*start, end - *start} : AddressRange{};
}

u64 Layout::thread_alignment() const {
  u64 alignment = 1;
  for (const OutputSection& section : sections) {
    if (section.present && section.is_thread_local()) alignment = std::max(alignment, section.alignment);
  }
  return alignment;
}

Address Layout::plt_address(u32 plt) const {
  if (kind.plt.call_entry_size != 0)
    return (*this)[SectionId::plt_calls].address + u64{plt - 1} * kind.plt.call_entry_size;
  return (*this)[SectionId::plt].address + kind.plt.header_size + u64{plt - 1} * kind.plt.entry_size;
}

void Layout::load(const Store& store) {
  store_ = &store;
  std::array<u64, 4> sizes{};
  RecordReader(store.get({Table::layout}))(*this, sizes);
  thunks.attach(store);
  symbols.attach(store, sizes[0]);
  plt_symbols.attach(store, sizes[1]);
  symtab_symbols.attach(store, sizes[2]);
  dynamic_symbols.attach(store, sizes[3]);
  dynamic_places.attach(store, sizes[3]);
}

void Layout::share_among(const Workers& workers) {
  symbols.own_all_pages(workers);
  dynamic_places.own_all_pages(workers);
}

void Layout::save_sections(Store& store) const {
  RecordWriter writer;
  writer(*this, std::array<u64, 4>{symbols.size(), plt_symbols.size(), symtab_symbols.size(), dynamic_symbols.size()});
  store.put({Table::layout}, writer.bytes());
}

void Layout::save_tables(Store& store) const {
  for (const auto& [id, run_list] : new_run_lists_)
    store.put({Table::runs, static_cast<u32>(id)}, bytes_of_all(run_list));
  symbols.save(store);
  plt_symbols.save(store);
  symtab_symbols.save(store);
  dynamic_symbols.save(store);
  dynamic_places.save(store);
  thunks.save(store);
}

}  // namespace reweld
