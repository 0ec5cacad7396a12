#include "examiner.h"

#include <bit>

#include "reweld/base/file_system.h"
#include "reweld/base/serialization.h"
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

Examiner::Examiner(CatalogRequest request)
    : request_(std::move(request)), known_(std::bit_ceil(2 * request_.known.size() + 1), kNotRecorded) {
  for (u32 i = 0; i < request_.known.size(); i++) {
    FileStamp stamp;
    bool is_trusted = false;
    RecordReader(request_.known[i])(stamp, is_trusted);
    if (is_trusted) known_[probe(stamp)] = i;
  }
}

size_t Examiner::probe(const FileStamp& stamp) const {
  for (size_t at = hash_bytes(bytes_of(stamp.inode)).low;; at++) {
    const u32 found = known_[at &= known_.size() - 1];
    if (found == kNotRecorded || load<FileStamp>(request_.known[found].data()) == stamp) return at;
  }
}

InputFile Examiner::examine(std::string path, const FileStatus& status) const {
  InputFile file;
  if (const u32 known = known_[probe(status.stamp)]; known != kNotRecorded) {
    RecordReader(request_.known[known])(static_cast<FileRecord&>(file));
    if (file.path == path) file.recorded_at = known;
    file.path = std::move(path);
    return file;
  }
  if (!status.regular && !status.directory && path != "/dev/null") {
    fail(path, ": is not a regular file");
  }
  file.path = std::move(path);
  const i64 now = now_in_nanoseconds();
  file.mapping = std::make_unique<MappedFile>(file.path);
  const Bytes content = file.mapping->bytes();
  file.stamp = file.mapping->stamp();
  file.trusted = request_.hash_contents && is_old_enough(file.stamp, now) && has_true_change_time(file);
  file.format = format_of(content);
  if (file.format == FileFormat::archive) {
    list_members(file, content);
  } else {
    note_machine(file, content);
    add_member(file, "", 0, content.size());
    if (request_.hash_contents && file.format == FileFormat::object) file.members[0].content = hash_bytes(content);
  }
  return file;
}

void add_member(FileRecord& file, std::string_view name, u64 offset, u64 size) {
  file.members.push_back({{}, offset, size, static_cast<u32>(file.member_names.size()), static_cast<u32>(name.size())});
  file.member_names += name;
}

}  // namespace reweld
