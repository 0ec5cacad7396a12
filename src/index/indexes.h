#pragma once

#include "reweld/index/debug_index.h"

// What the two indexes share.
namespace reweld {

std::unique_ptr<DebugIndex> make_gdb_index(const Program& program, const LastLink& last);
std::unique_ptr<DebugIndex> make_merged_names(const Program& program);

// Fills in `read`, which is by id, for the open objects that it lacks.
template <class Read, class Reader>
void read_new_objects(const Program& program, std::vector<std::optional<Read>>& read, Reader reader) {
  const std::vector<const OpenInput*> inputs = program.rendered();
  program.workers.for_each(inputs.size(), [&](size_t i) {
    std::optional<Read>& result = read[index_of(inputs[i]->id)];
    if (inputs[i]->object && !result) result = reader(*inputs[i]);
  });
}

// Of a place in the input, within its output section.
u64 output_offset_of(const Placement& placement, const OpenInput& input, SectionPlace place);
// The error's message without the object's name, which a warning gets anew from each link.
std::string cause_of(const Error& error, const ObjectFile& object);
Key key_of(Table table, const Program& program, InputId id);
Rendering::Record record_of(Key key, Bytes bytes);

}  // namespace reweld
