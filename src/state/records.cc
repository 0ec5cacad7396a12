#include "reweld/state/records.h"

#include "reweld/base/serialization.h"

namespace reweld {
namespace {

// An edit changes few elements of the lists of files and inputs, so only their pages have to be written.
constexpr size_t kElementsPerPage = 32;

template <class T>
void save_list(Store& store, Table table, const std::vector<T>& list) {
  RecordWriter writer;
  for (size_t first = 0; first == 0 || first < list.size(); first += kElementsPerPage) {
    writer.clear();
    if (first == 0) writer(static_cast<u64>(list.size()));
    for (size_t i = first; i < std::min(first + kElementsPerPage, list.size()); i++) writer(list[i]);
    store.put({table, static_cast<u32>(first / kElementsPerPage)}, writer.bytes());
  }
}

template <class T>
std::vector<T> load_list(const Store& store, Table table) {
  RecordReader reader(store.get({table}));
  u64 count = 0;
  reader(count);
  std::vector<T> list;
  list.reserve(count);
  for (size_t i = 0; i < count; i++) {
    if (i != 0 && i % kElementsPerPage == 0)
      reader = RecordReader(store.get({table, static_cast<u32>(i / kElementsPerPage)}));
    reader(list.emplace_back());
  }
  return list;
}

std::vector<Slot> slots_of(const InputPlacement& placed) {
  std::vector<Slot> slots;
  slots.reserve(placed.contributions.size());
  for (const Contribution& part : placed.contributions) {
    slots.push_back(
        {part.key, part.offset, part.size, part.capacity, part.index, part.output, part.content, part.permissions});
  }
  return slots;
}

void erase_outdated(Store& store, const Inputs& inputs, InputId id) {
  const Input& before = inputs.before(id);
  if (before.kind == InputKind::absent) return;
  const bool is_gone = inputs[id].kind == InputKind::absent || inputs.is_fresh(id);
  if (is_gone) store.erase({Table::uses, static_cast<u32>(id), before.content});
  if (!before.loaded || (!is_gone && inputs[id].loaded)) return;
  for (const Table table :
       {Table::slots, Table::sites, Table::frames, Table::edges, Table::gdb_listings, Table::debug_names})
    store.erase({table, static_cast<u32>(id), before.content});
}

}  // namespace

std::vector<FileRecord> load_catalog(const Store& store) { return load_list<FileRecord>(store, Table::catalog); }

ProgramRecord load_program(const Store& store) {
  ProgramRecord record;
  RecordReader(store.get({Table::program}))(record);
  record.inputs = load_list<Input>(store, Table::inputs);
  return record;
}

void save_inputs(Store& store, const Program& program, const SymbolTable::Extent& after_full_link) {
  save_list(store, Table::catalog, program.inputs.catalog().files);
  save_list(store, Table::inputs, program.inputs.rows());
  RecordWriter record;
  record(ProgramRecord{program.options.fingerprint, program.options.exports_fingerprint, program.arch.elf_machine,
                       program.near_symbols, program.symbols.extent(), after_full_link, program.warnings});
  store.put({Table::program}, record.bytes());
}

void save_decisions(Store& store, const Program& program, const Placement& placement,
                    const SymbolTable::Extent& after_full_link) {
  save_inputs(store, program, after_full_link);
  program.symbols.save(store);
  placement.layout.save_tables(store);
  if (placement.has_new_dynamic_symbols)
    store.put({Table::dynamic_names}, placement.tables.at(SectionId::dynamic_strings));
  for (u32 index = 0; index < program.inputs.size(); index++) {
    const InputId id{index};
    erase_outdated(store, program.inputs, id);
    const OpenInput* input = program.find_open(id);
    if (input == nullptr) continue;
    const Hash content = program.inputs[id].content;
    store.put({Table::uses, index, content}, bytes_of_all(input->uses));
    if (!program.inputs[id].loaded) continue;
    store.put({Table::slots, index, content}, bytes_of_all(slots_of(placement[id])));
    if (program.options.gc_sections) store.put({Table::edges, index, content}, bytes_of_all(input->edges));
  }
}

void save_rendering(Store& store, const Program& program, const Placement& placement, const Rendering& rendering) {
  placement.layout.save_sections(store);
  store.put({Table::size_users}, bytes_of_all(rendering.size_users));
  for (const auto& [key, bytes] : rendering.index_records) store.put(key, bytes);
  for (const OpenInput* input : program.rendered()) {
    const auto index = static_cast<u32>(input->id);
    const Hash content = program.inputs[input->id].content;
    store.put({Table::sites, index, content}, bytes_of_all(rendering.inputs[index].sites));
    store.put({Table::frames, index, content}, bytes_of_all(rendering.inputs[index].frames));
  }
}

}  // namespace reweld
