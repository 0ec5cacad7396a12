#include "reweld/watch/input_files.h"

#include <ar.h>
#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <boost/filesystem/operations.hpp>
#include <cerrno>

#include "reweld/base/directories.h"
#include "reweld/base/error.h"
#include "reweld/base/files.h"
#include "reweld/base/text.h"
#include "reweld/preload/protocol.h"

// Files are read here, not mapped: they may be truncated at any moment, and the watcher must outlive that.

namespace reweld {
namespace {

constexpr std::string_view kElfMagic = ELFMAG;
constexpr std::string_view kArchiveMagic = ARMAG;
constexpr std::string_view kThinArchiveMagic = "!<thin>\n";

// What lies beyond the end of the file is zero.
template <class T>
T read_at(const File& file, u64 offset) {
  T value{};
  return pread(file.descriptor(), &value, sizeof value, static_cast<off_t>(offset)) < 0 ? T{} : value;
}

// Assemblers put the section headers last.
template <class Header>
bool elf_is_whole(const File& file, u64 size) {
  const auto header = read_at<Header>(file, 0);
  if (size < sizeof header || header.e_shoff > size) return false;
  return header.e_shoff == 0 || std::max<u64>(header.e_shnum, 1) * header.e_shentsize <= size - header.e_shoff;
}

// The index lists members in order, so its last entry reveals an archive that ends between two of them.
bool holds_last_indexed_member(const File& file, u64 index, u64 size) {
  const u64 count = __builtin_bswap32(read_at<u32>(file, index));
  return __builtin_bswap32(read_at<u32>(file, index + count * sizeof(u32))) < size;
}

bool archive_is_whole(const File& file, u64 size, bool thin) {
  for (u64 offset = kArchiveMagic.size(); offset < size;) {
    const auto header = read_at<ar_hdr>(file, offset);
    const std::string_view name(header.ar_name, sizeof header.ar_name);
    u64 length = leading_number({header.ar_size, sizeof header.ar_size});
    if (thin && !name.starts_with("/ ") && !name.starts_with("// ") && !name.starts_with("/SYM64/")) length = 0;
    offset += sizeof header;
    if (offset + length > size || std::string_view(header.ar_fmag, sizeof header.ar_fmag) != ARFMAG) return false;
    if (name.starts_with("/ ") && !holds_last_indexed_member(file, offset, size)) return false;
    offset += align_up(length, 2);
  }
  return true;
}

bool is_whole(const File& file, u64 size) {
  const auto start = read_at<std::array<char, kArchiveMagic.size()>>(file, 0);
  const std::string_view magic(start.data(), std::min<u64>(size, start.size()));
  if (magic.starts_with(kElfMagic)) {
    return start[EI_CLASS] == ELFCLASS32 ? elf_is_whole<Elf32_Ehdr>(file, size) : elf_is_whole<Elf64_Ehdr>(file, size);
  }
  if (magic == kArchiveMagic || magic == kThinArchiveMagic) return archive_is_whole(file, size, magic != kArchiveMagic);
  // A script may be empty, and the data for -b binary may begin with zeros.
  if (!preload::is_named(file.path().c_str(), "*.@(o|obj|lo|os|a|rlib|so|so.*)")) return true;
  // GNU as writes the ELF header last. Anything else is a script, or for the link to judge.
  return !kElfMagic.starts_with(magic) && !kArchiveMagic.starts_with(magic) && !kThinArchiveMagic.starts_with(magic) &&
         magic != std::string(magic.size(), '\0');
}

// The kernel refuses a read lease exactly while someone has the file open for writing.
bool is_open_for_writing(const File& file) {
  if (fcntl(file.descriptor(), F_SETLEASE, F_RDLCK) != 0) return errno == EAGAIN;
  fcntl(file.descriptor(), F_SETLEASE, F_UNLCK);
  return false;
}

}  // namespace

Readiness readiness_of(const std::string& path) {
  const std::optional<File> file = File::try_open(path, O_RDONLY | O_NONBLOCK);
  if (!file) return errno == ENOENT || errno == ENOTDIR ? Readiness::missing : Readiness::doubtful;
  const FileStatus status = file->status();
  if (!status.regular) return Readiness::ready;
  if (!is_whole(*file, status.stamp.size)) return Readiness::incomplete;
  const bool may_be_empty = status.stamp.size == 0 || status.stamp.size == kArchiveMagic.size();
  return may_be_empty || is_open_for_writing(*file) ? Readiness::doubtful : Readiness::ready;
}

bool is_being_written(const std::string& path) {
  const std::optional<File> file = File::try_open(path, O_RDONLY | O_NONBLOCK);
  return file && is_open_for_writing(*file);
}

Hash hash_of_file(const std::string& path) {
  try {
    return is_regular_file(path) ? hash_text(read_file(path)) : Hash{};
  } catch (const Error&) {
    return {};
  }
}

bool is_temporary(const std::string& path) {
  const std::string directory = directory_of(path);
  if (path.ends_with(".rcgu.o") || preload::is_named(directory.c_str(), "rustc??????")) return true;
  const bool in_temporary_directory = directory == "/tmp" || directory == "/var/tmp" ||
                                      join_path(directory, "") == join_path(environment_variable("TMPDIR"), "");
  return in_temporary_directory &&
         (preload::is_named(path.c_str(), "cc??????.o") ||
          preload::is_named(path.c_str(), "*-[0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f].o"));
}

std::optional<std::string> temporary_input_of(const RecordedCommand& command) {
  const auto temporary = std::ranges::find_if(
      command.inputs, [&](const std::string& input) { return is_temporary(join_path(command.directory, input)); });
  return temporary == command.inputs.end() ? std::nullopt : std::optional(*temporary);
}

bool is_named_by(const RecordedCommand& command, const std::string& path) {
  const std::string name(file_name_of(path));
  std::vector<std::string> libraries{':' + name};
  if (preload::is_named(path.c_str(), "lib*.@(a|so)")) libraries.push_back(name.substr(0, name.rfind('.')).substr(3));
  return std::ranges::any_of(command.arguments, [&](const std::string& word) {
    return join_path(command.directory, word) == path ||
           std::ranges::any_of(libraries, [&](const std::string& library) {
             return word == library || word == "-l" + library || word == "--library=" + library;
           });
  });
}

std::vector<std::string> route_to(const std::string& path) {
  constexpr size_t kMostLinks = 40;  // The kernel's own limit.
  std::vector<std::string> route;
  std::vector<std::string> remaining;  // The next name is last.
  auto continue_with = [&](std::string_view names) {
    const std::vector<std::string_view> pieces = split(names, '/');
    remaining.insert(remaining.end(), pieces.rbegin(), pieces.rend());
  };
  continue_with(path);

  std::string place = "/";
  while (!remaining.empty() && route.size() < kMostLinks) {
    const std::string name = std::move(remaining.back());
    remaining.pop_back();
    if (name.empty() || name == ".") continue;
    place = name == ".." ? directory_of(place) : join_path(place, name);
    boost::system::error_code is_no_link;
    const boost::filesystem::path target = boost::filesystem::read_symlink(place, is_no_link);
    if (is_no_link) continue;
    route.push_back(place);
    place = target.is_absolute() ? "/" : directory_of(place);
    continue_with(target.string());
  }
  route.push_back(place);
  return route;
}

}  // namespace reweld
