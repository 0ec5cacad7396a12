#include "examiner.h"

#include "reweld/base/file_system.h"
#include "reweld/elf/archive.h"

namespace reweld {
namespace {

// File times come from a coarse clock, so a write within the same tick would leave the stamp as it is.
bool is_old_enough(const FileStamp& stamp, i64 now) {
  constexpr i64 kSecond = 1'000'000'000;
  const bool whole_seconds = stamp.changed % kSecond == 0;
  return now - stamp.changed > (whole_seconds ? 2 * kSecond : kSecond / 50);
}

// Some file systems report the modification time as the change time. There an edit that sets the time back leaves the
// stamp as it is.
bool has_true_change_time(const FileRecord& file) {
  return file.stamp.changed > file.stamp.modified || !file_system_of(file.path).may_fake_change_times;
}

void note_machine(FileRecord& file, Bytes content) {
  if (file.is_elf || content.size() < sizeof(Elf32_Ehdr) || !as_text(content).starts_with(ELFMAG)) return;
  file.is_elf = true;
  file.machine = elf_machine_of(content);
}

// Archives may hold other things than objects, such as a Rust library's metadata.
void list_members(InputFile& file, Bytes content) {
  for (const ArchiveMember& member : read_archive(file.path, content)) {
    const Bytes bytes = content.subspan(member.offset, member.size);
    if (format_of(bytes) != FileFormat::object && format_of(bytes) != FileFormat::bitcode) continue;
    note_machine(file, bytes);
    add_member(file, member.name, member.offset, member.size);
  }
}

}  // namespace

Examiner::Examiner(CatalogRequest request) : request_(std::move(request)) {
  known_.reserve(request_.known.size());
  for (const FileRecord& record : request_.known) known_.emplace(record.stamp.inode, &record);
}

InputFile Examiner::examine(std::string path, const FileStatus& status) const {
  InputFile file;
  const auto known = known_.find(status.stamp.inode);
  if (known != known_.end() && known->second->trusted && known->second->stamp == status.stamp) {
    static_cast<FileRecord&>(file) = *known->second;
    file.path = std::move(path);
    return file;
  }
  if (!status.regular && !status.directory && path != "/dev/null") {
    fail(path, ": is not a regular file");
  }
  file.path = std::move(path);
  const i64 now = now_in_nanoseconds();
  const Bytes content = file.mapping.emplace(file.path).bytes();
  file.stamp = file.mapping->stamp();
  file.trusted = request_.hash_contents && is_old_enough(file.stamp, now) && has_true_change_time(file);
  file.format = format_of(content);
  if (file.format == FileFormat::archive) {
    list_members(file, content);
  } else {
    note_machine(file, content);
    add_member(file, "", 0, content.size());
  }
  return file;
}

void add_member(FileRecord& file, std::string_view name, u64 offset, u64 size) {
  file.members.push_back({{}, offset, size, static_cast<u32>(file.member_names.size()), static_cast<u32>(name.size())});
  file.member_names += name;
}

}  // namespace reweld
