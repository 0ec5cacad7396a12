#include "reweld/elf/archive.h"

#include <ar.h>

#include <charconv>
#include <optional>

#include "reweld/elf/elf_file.h"

namespace reweld {
namespace {

std::string_view trimmed(std::string_view field) { return field.substr(0, field.find_last_not_of(' ') + 1); }

std::optional<u64> leading_number(std::string_view field) {
  u64 value = 0;
  if (std::from_chars(field.data(), field.data() + field.size(), value).ec != std::errc{}) return std::nullopt;
  return value;
}

// GNU names end in a slash, and "/N" is an offset into the table of long names.
std::string_view gnu_name(const std::string& path, std::string_view field, std::string_view long_names) {
  if (field.starts_with('/')) {
    const std::optional<u64> offset = leading_number(field.substr(1));
    if (!offset || *offset >= long_names.size()) fail(path, ": a member's name lies outside the table of names");
    constexpr size_t kLongestPath = 4096;
    field = long_names.substr(*offset, kLongestPath);
    field = field.substr(0, field.find('\n'));
  }
  return field.ends_with('/') ? field.substr(0, field.size() - 1) : field;
}

}  // namespace

std::vector<ArchiveMember> read_archive(const std::string& path, Bytes content) {
  const std::string_view text = as_text(content);
  const bool thin = format_of(content) == FileFormat::thin_archive;
  std::vector<ArchiveMember> members;
  std::string_view long_names;
  for (u64 at = SARMAG; at < text.size(); at = align_up(at, 2)) {
    const std::string_view header = text.substr(at, sizeof(ar_hdr));
    if (header.size() < sizeof(ar_hdr)) fail(path, ": truncated: the archive ends within a member's header");
    const std::string_view name = trimmed(header.substr(0, sizeof(ar_hdr::ar_name)));
    const std::optional<u64> size = leading_number(header.substr(offsetof(ar_hdr, ar_size), sizeof(ar_hdr::ar_size)));
    if (!size || !header.ends_with(ARFMAG)) fail(path, ": the member header at offset ", at, " is damaged");

    const bool is_table = name == "/" || name == "/SYM64/" || name == "//";
    ArchiveMember member{name, at + sizeof(ar_hdr), *size};
    at = member.offset + (thin && !is_table ? 0 : member.size);
    if (at > text.size()) fail(path, ": truncated: the archive ends within a member");
    if (name == "//") long_names = text.substr(member.offset, member.size);
    if (is_table) continue;

    if (name.starts_with("#1/") && !thin) {  // BSD: the name comes first in the member.
      const u64 length = std::min(leading_number(name.substr(3)).value_or(0), member.size);
      member = {text.substr(member.offset, length), member.offset + length, member.size - length};
      member.name = member.name.substr(0, member.name.find('\0'));
    } else {
      member.name = gnu_name(path, name, long_names);
    }
    if (!member.name.starts_with("__.SYMDEF")) members.push_back(member);
  }
  return members;
}

}  // namespace reweld
