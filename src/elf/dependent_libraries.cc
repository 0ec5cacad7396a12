#include <algorithm>
#include <cstddef>

#include "reweld/base/text.h"
#include "reweld/elf/dependent_libraries.h"
#include "reweld/elf/elf_file.h"

namespace reweld {
namespace {

constexpr u32 kSectionDependentLibraries = 0x6fff4c04;
constexpr size_t kMaxDependentLibraries = 10'000;
constexpr size_t kLongestLibraryName = 4096;

}  // namespace

bool names_dependent_libraries(Bytes object) {
  if (object.size() < sizeof(Elf64_Ehdr) || format_of(object) != FileFormat::object) return false;
  const ElfClass elf_class(object[EI_CLASS] != ELFCLASS32);
  const FileHeader header = elf_class.read_file_header(object.data());
  const u64 each = elf_class.section_header_size();
  if (header.section_headers > object.size() - each) return false;
  const Bytes table = object.subspan(header.section_headers);
  const u64 claimed =
      header.section_count != 0 ? header.section_count : elf_class.read_section_header(table.data()).size;
  const u64 end = std::min(claimed, table.size() / each) * each;
  for (u64 at = offsetof(SectionHeader, type); at < end; at += each) {
    if (load<u32>(&table[at]) == kSectionDependentLibraries) return true;
  }
  return false;
}

std::vector<std::string> read_dependent_libraries(const std::string& name, Bytes object) {
  const ElfFile file(name, object);
  std::vector<std::string> libraries;
  for (u32 i = 1; i < file.sections().size(); i++) {
    if (file.sections()[i].type != kSectionDependentLibraries) continue;
    const std::string_view text = as_text(file.stored_bytes(i));
    if (!text.empty() && text.back() != '\0')
      file.reject("section ", file.section_name(i), " ends within a library's name");
    if (std::ranges::count(text, '\0') + libraries.size() > kMaxDependentLibraries)
      file.reject("names more than ", kMaxDependentLibraries, " libraries");
    for (const std::string_view library : split(text, '\0')) {
      if (library.size() > kLongestLibraryName)
        file.reject("names a library with more than ", kLongestLibraryName, " bytes");
      if (!library.empty()) libraries.emplace_back(library);
    }
  }
  return libraries;
}

}  // namespace reweld
