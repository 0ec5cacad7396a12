#include "reweld/state/records.h"

#include "reweld/base/serialization.h"

namespace reweld {
namespace {

// An edit changes few elements of the lists of files and inputs, so only their pages have to be written.
constexpr size_t kElementsPerPage = 32;

// `write(i, writer)` writes an element, and `is_stored(i)` says that the store has it as it is.
void save_list(Store& store, Table table, size_t count, auto is_stored, auto write) {
  RecordWriter writer;
  for (size_t first = 0; first == 0 || first < count; first += kElementsPerPage) {
    const size_t end = std::min(first + kElementsPerPage, count);
    size_t stored = first;
    while (stored < end && is_stored(stored)) stored++;
    if (first != 0 && stored == end) continue;
    writer.clear();
    if (first == 0) writer(static_cast<u64>(count));
    for (size_t i = first; i < end; i++) write(i, writer);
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

// A new database is written as the records come, which only one thread may do.
void for_each_input(const Program& program, const std::function<void(InputId)>& save) {
  program.workers.only_if(program.previous != nullptr)
      .for_each_in_batches<16>(program.inputs.size(), [&](size_t index) { save(static_cast<InputId>(index)); });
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

std::vector<Bytes> load_file_records(const Store& store) { return load_list<Bytes>(store, Table::catalog); }

std::vector<FileRecord> load_catalog(const Store& store) {
  std::vector<FileRecord> files;
  for (const Bytes record : load_file_records(store)) RecordReader{record}(files.emplace_back());
  return files;
}

ProgramRecord load_program(const Store& store) {
  ProgramRecord record;
  RecordReader(store.get({Table::program}))(record);
  record.inputs = load_list<Input>(store, Table::inputs);
  return record;
}

void save_inputs(Store& store, const Program& program, const SymbolTable::Extent& after_full_link) {
  const Inputs& inputs = program.inputs;
  const std::vector<InputFile>& files = inputs.catalog().files;
  const bool is_patch = program.previous != nullptr;
  RecordWriter record;
  save_list(
      store, Table::catalog, files.size(), [&](size_t i) { return is_patch && files[i].recorded_at == i; },
      [&](size_t i, RecordWriter& page) {
        record.clear();
        record(static_cast<const FileRecord&>(files[i]));
        page(record.bytes());
      });
  save_list(
      store, Table::inputs, inputs.size(),
      [&](size_t i) { return is_patch && inputs.rows()[i] == inputs.before(static_cast<InputId>(i)); },
      [&](size_t i, RecordWriter& page) { page(inputs.rows()[i]); });
  record.clear();
  record(ProgramRecord{program.options.fingerprint, program.options.exports_fingerprint, program.arch.elf_machine,
                       program.is_dynamic, program.near_symbols, program.symbols.extent(), after_full_link,
                       program.warnings});
  store.put({Table::program}, record.bytes());
}

void save_decisions(Store& store, const Program& program, const Placement& placement,
                    const SymbolTable::Extent& after_full_link) {
  save_inputs(store, program, after_full_link);
  program.symbols.save(store);
  placement.layout.save_tables(store);
  if (placement.has_new_dynamic_symbols)
    store.put({Table::dynamic_names}, placement.tables.at(SectionId::dynamic_strings));
  for_each_input(program, [&](InputId id) {
    erase_outdated(store, program.inputs, id);
    const OpenInput* input = program.find_open(id);
    if (input == nullptr) return;
    const auto index = static_cast<u32>(id);
    const Hash content = program.inputs[id].content;
    store.put({Table::uses, index, content}, bytes_of_all(input->uses));
    if (!program.inputs[id].loaded) return;
    store.put({Table::slots, index, content}, bytes_of_all(slots_of(placement[id])));
    if (program.options.gc_sections) store.put({Table::edges, index, content}, bytes_of_all(input->edges));
  });
}

void save_rendering(Store& store, const Program& program, const Placement& placement, const Rendering& rendering) {
  placement.layout.save_sections(store);
  store.put({Table::size_users}, bytes_of_all(rendering.size_users));
  for (const auto& [key, bytes] : rendering.index_records) store.put(key, bytes);
  for_each_input(program, [&](InputId id) {
    if (program.find_open(id) == nullptr || !program.inputs[id].loaded) return;
    const auto index = static_cast<u32>(id);
    const Hash content = program.inputs[id].content;
    store.put({Table::sites, index, content}, bytes_of_all(rendering.inputs[index].sites));
    store.put({Table::frames, index, content}, bytes_of_all(rendering.inputs[index].frames));
  });
}

}  // namespace reweld
