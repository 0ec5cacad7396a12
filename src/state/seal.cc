#include "reweld/state/seal.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "reweld/base/file_system.h"
#include "reweld/base/hash.h"
#include "reweld/base/mapped_file.h"
#include "reweld/base/serialization.h"
#include "reweld/state/lmdb_file.h"

namespace reweld {
namespace {

constexpr std::string_view kSealFileName = "seal";
// The state is only ever read by the very executable that wrote it, so this matters only if that check should fail.
constexpr u64 kFormatVersion = 2;
constexpr i64 kSecond = 1'000'000'000;

struct SealHeader {
  Hash checksum;  // Of the rest of the file.
  Hash linker;
  Hash boot;
};

SealHeader header_for(Bytes body) {
  FileStamp linker = stamp_of("/proc/self/exe");
  linker.changed = 0;  // A new hard link makes no other build.
  // After a crash of the machine, files that were never synced may hold anything.
  const std::string boot = read_file_if_any("/proc/sys/kernel/random/boot_id");
  return {hash_bytes(body), combine(hash_bytes(bytes_of(linker)), kFormatVersion), hash_text(boot)};
}

void set_modification_time(const std::string& path, timespec time) {
  const std::array<timespec, 2> times{{{0, UTIME_OMIT}, time}};
  if (utimensat(AT_FDCWD, path.c_str(), times.data(), 0) != 0) fail_with_errno("set the time of", path);
}

// Brings the seal up to date with an image that only has a new stamp, and takes any other out of it.
bool is_image_intact(const StateDirectory& directory, Seal& seal, const Workers& workers) {
  const std::string path = directory.path_of(kImageFileNames[seal.current]);
  const Coverage coverage = coverage_needed(directory, seal, seal.current);
  if (coverage == Coverage::nothing) return true;
  const u64 size = seal.images[seal.current].size;
  seal_image(directory, seal, seal.current);
  if (seal.images[seal.current].size == size && seal.checksum.matches(MappedFile(path).bytes(), coverage, workers))
    return true;
  seal.images[seal.current] = {};
  return false;
}

}  // namespace

FileStamp stamp_of(const std::string& path) { return status_of(path).value_or(FileStatus{}).stamp; }

// A write with the time set back shows only in the time of the last change of status. Many builds move that time too,
// by deleting the output or linking to it. That may hide such a write, so what runs is read even then.
Coverage coverage_needed(const StateDirectory& directory, const Seal& seal, u32 image) {
  constexpr u64 kCheapToRead = kMiB;
  const std::string path = directory.path_of(kImageFileNames[image]);
  const FileStamp& sealed = seal.images[image];
  const bool is_precise = sealed.changed % kSecond != 0;
  if (sealed.size <= kCheapToRead || !is_precise || !file_system_of(path).is_local) return Coverage::everything;
  FileStatus found = status_of(path).value_or(FileStatus{});
  if (std::exchange(found.stamp.changed, sealed.changed) == sealed.changed && found.stamp == sealed)
    return Coverage::nothing;
  const bool has_other_names = found.links != seal.links[image] ||
                               (image == seal.current && !status_of(*output_of_state_directory(directory.path())));
  return found.stamp == sealed && has_other_names ? Coverage::head : Coverage::everything;
}

void seal_image(const StateDirectory& directory, Seal& seal, u32 image) {
  const FileStatus status = status_of(directory.path_of(kImageFileNames[image])).value_or(FileStatus{});
  seal.images[image] = status.stamp;
  seal.links[image] = status.links;
}

void date_for_seal(const std::string& path, std::optional<i64> time) {
  if (!time) {
    // Takes the file system's own time, which build tools compare with. One nanosecond more is a time that its coarse
    // clock does not give, so any later write changes the stamp.
    set_modification_time(path, {0, UTIME_NOW});
    time = stamp_of(path).modified + 1;
  }
  set_modification_time(path, {*time / kSecond, *time % kSecond});
}

void seal_database(const StateDirectory& directory, Seal& seal) {
  const std::string path = directory.path_of(kDatabaseFileName);
  seal.database = stamp_of(path);
  seal.database_header = LmdbFile::hash_header(path);
}

SealCheck check_seal(const StateDirectory& directory, const Workers& workers) try {
  const std::string path = directory.path_of(kSealFileName);
  const std::string database = directory.path_of(kDatabaseFileName);
  if (!status_of(path))
    return {{}, status_of(database) ? "the previous link was interrupted" : "there is no state from an earlier link"};
  const std::string content = File(path, O_RDONLY | O_NONBLOCK).read_all();
  if (content.size() < sizeof(SealHeader)) return {{}, kDamagedState};
  const Bytes body = as_bytes(content).subspan(sizeof(SealHeader));
  const auto found = load<SealHeader>(as_bytes(content).data());
  const SealHeader expected = header_for(body);
  if (found.checksum != expected.checksum) return {{}, kDamagedState};
  if (found.linker != expected.linker) return {{}, "the state was written by another build of reweld"};
  if (found.boot != expected.boot) return {{}, "the machine was restarted since the previous link"};

  Seal seal;
  RecordReader{body}(seal);
  if (stamp_of(database) != seal.database) return {{}, "the state was changed or copied since the previous link"};
  if (LmdbFile::hash_header(database) != seal.database_header) return {{}, kDamagedState};
  const bool is_intact = is_image_intact(directory, seal, workers);
  return {seal, is_intact ? "" : "the output was modified since the previous link"};
} catch (const Error& error) {
  return {{}, concat(kUnreadableState, error.what())};
}

void write_seal(const StateDirectory& directory, const Seal& seal) {
  RecordWriter writer;
  writer(seal);
  const std::string content = concat(as_text(bytes_of(header_for(writer.bytes()))), as_text(writer.bytes()));
  write_file(directory.path_of(kSealFileName), content);
}

void remove_seal(const StateDirectory& directory) { remove_file(directory.path_of(kSealFileName)); }

}  // namespace reweld
