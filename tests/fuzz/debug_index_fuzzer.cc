#include "reweld/elf/debug_contents.h"
#include "reweld/elf/name_index.h"
#include "target.h"

namespace reweld {
namespace {

void expect(bool holds) {
  if (!holds) std::abort();
}

// The merged table trusts these numbers.
void check_name_index(const NameIndex& index) {
  const auto is_below = [](u32 number, size_t count) { return number == NameIndex::kNone || number < count; };
  for (const NameIndex::Name& name : index.names) touch(name.text);
  for (const NameIndex::Entry& entry : index.entries) {
    expect(entry.name < index.names.size() && is_below(entry.compile_unit, index.compile_units.size()) &&
           is_below(entry.type_unit, index.type_units.size()) &&
           is_below(entry.split_type_unit, index.split_type_units.size()) &&
           (entry.parent == NameIndex::kUnlistedParent || is_below(entry.parent, index.entries.size())));
  }
}

}  // namespace

void fuzz(Bytes input) {
  const std::unique_ptr<ObjectFile> object = loaded_object(input);
  try {
    check_name_index(read_name_index(*object));
  } catch (const Error&) {
    // The other reader gets its turn all the same.
  }
  const auto is_kept = [&](u32 section) {
    expect(section < object->sections().size());
    return true;
  };
  const DebugContents contents = read_debug_contents(
      *object, is_kept, [](u32 /*unit*/, u8 /*attributes*/, std::string_view name) { touch(name); });
  for (const CodeRange& range : contents.ranges) expect(range.unit < contents.units.size());
}

}  // namespace reweld
