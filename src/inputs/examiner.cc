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

std::optional<FileStamp> trusted_stamp_in(Bytes record) {
  FileStamp stamp;
  bool is_trusted = false;
  RecordReader{record}(stamp, is_trusted);
  return is_trusted ? std::optional(stamp) : std::nullopt;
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
    if (const std::optional<FileStamp> stamp = trusted_stamp_in(request_.known[i])) known_[probe(*stamp)] = i;
  }
}

bool Examiner::describes(u32 record, const FileStamp& stamp) const {
  return record < request_.known.size() && trusted_stamp_in(request_.known[record]) == stamp;
}

size_t Examiner::probe(const FileStamp& stamp) const {
  for (size_t at = hash_bytes(bytes_of(stamp.inode)).low;; at++) {
    const u32 found = known_[at &= known_.size() - 1];
    if (found == kNotRecorded || describes(found, stamp)) return at;
  }
}

u32 Examiner::find_record(const FileStamp& stamp, u32 previous) const {
  return previous != kNotRecorded && describes(previous + 1, stamp) ? previous + 1 : known_[probe(stamp)];
}

InputFile Examiner::recall(std::string path, u32 record) const {
  InputFile file;
  RecordReader(request_.known[record])(static_cast<FileRecord&>(file));
  if (file.path == path) file.recorded_at = record;
  file.path = std::move(path);
  return file;
}

InputFile Examiner::examine(std::string path, const FileStatus& status) const {
  if (const u32 record = find_record(status.stamp); record != kNotRecorded) return recall(std::move(path), record);
  if (!status.regular && !status.directory && path != "/dev/null") {
    fail(path, ": is not a regular file");
  }
  InputFile file;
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
