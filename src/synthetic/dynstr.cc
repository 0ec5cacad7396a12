// .dynstr begins with the names of libraries. The tables that are built after it add theirs.

#include "reweld/base/text.h"
#include "reweld/options/input_paths.h"
#include "sections.h"

namespace reweld {
namespace {

// The loader looks for auditors only in the program, so it takes over those of its libraries.
std::string dependency_auditors(const Program& program) {
  std::string list = program.options.dependency_auditors;
  for (const InputId id : needed_libraries(program)) {
    for (const std::string_view library : split(program.inputs.file_of(id).dynamic().auditors, ':'))
      add_to_path_list(list, library);
  }
  return list;
}

void name_libraries(const Program& program, Placement& placement) {
  const Options& options = program.options;
  add_dynamic_string(placement, "");
  placement.layout.library_names.clear();
  auto name = [&](i64 tag, std::string_view text) {
    if (!text.empty()) placement.layout.library_names.push_back({tag, add_dynamic_string(placement, text)});
  };
  for (const InputId id : needed_libraries(program)) name(DT_NEEDED, program.inputs.file_of(id).needed_name());
  name(DT_SONAME, options.soname);
  name(options.new_dynamic_tags ? DT_RUNPATH : DT_RPATH, options.run_path);
  name(DT_AUDIT, options.auditors);
  name(DT_DEPAUDIT, dependency_auditors(program));
  for (const std::string& library : options.auxiliary_filters) name(DT_AUXILIARY, library);
  for (const std::string& library : options.filters) name(DT_FILTER, library);
}

}  // namespace

std::vector<InputId> needed_libraries(const Program& program) {
  std::vector<InputId> ids = program.inputs.in_order();
  std::erase_if(ids, [&](InputId id) {
    return program.inputs[id].kind != InputKind::shared_library || !program.inputs[id].loaded;
  });
  return ids;
}

u32 add_dynamic_string(Placement& placement, std::string_view text) {
  std::vector<u8>& strings = placement.tables[SectionId::dynamic_strings];
  append_bytes(strings, as_bytes(text));
  strings.push_back(0);
  return strings.size() - text.size() - 1;
}

const SyntheticSection kDynamicStrings{
    .id = SectionId::dynamic_strings,
    .header = {".dynstr", SHT_STRTAB, SHF_ALLOC},
    .is_needed = if_padded_and_dynamic,
    .build = name_libraries,
    .follows_dynamic_symbols = true,
};

}  // namespace reweld
