#include "reweld/layout/separate_sections.h"

namespace reweld {

// The thread-local block has to be in one piece, and debuggers read only one section of each name.
bool is_kept_apart(const Options& options, const ObjectFile& object, u32 section, bool is_orphan) {
  if (!options.separate_orphans && options.separate_sections.empty()) return false;
  if ((object.sections()[section].flags & SHF_TLS) != 0 && !options.is_relocatable()) return false;
  const std::string_view name = object.section_name(section);
  return options.separate_sections.matches(name) ||
         (options.separate_orphans && is_orphan && !name.starts_with(".debug"));
}

std::string_view kept_text_prefix(const Options& options, const ObjectFile& object, u32 section) {
  if (!options.arrangement.keep_text_prefixes) return "";
  for (const std::string_view prefix :
       {".text.hot", ".text.unknown", ".text.unlikely", ".text.startup", ".text.exit", ".text.split"}) {
    if (has_section_prefix(object.section_name(section), prefix)) return prefix;
  }
  return "";
}

}  // namespace reweld
