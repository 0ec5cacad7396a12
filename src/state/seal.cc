#include "reweld/state/seal.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "reweld/base/hash.h"
#include "reweld/base/mapped_file.h"
#include "reweld/base/serialization.h"
#include "reweld/state/image_checksum.h"

namespace reweld {
namespace {

constexpr std::string_view kSealFileName = "seal";
// The state is only ever read by the very executable that wrote it, so this matters only if that check should fail.
constexpr u64 kFormatVersion = 1;

struct SealHeader {
  Hash checksum;  // Of the rest of the file.
  Hash linker;
  Hash boot;
};

SealHeader header_for(Bytes body) {
  const FileStamp linker = sealed_stamp_of("/proc/self/exe");
  // After a crash of the machine, files that were never synced may hold anything.
  const std::optional<File> boot = File::try_open("/proc/sys/kernel/random/boot_id", O_RDONLY);
  return {hash_bytes(body), combine(hash_bytes(bytes_of(linker)), kFormatVersion),
          hash_text(boot ? boot->read_all() : "")};
}

void set_modification_time(const std::string& path, timespec time) {
  const std::array<timespec, 2> times{{{0, UTIME_OMIT}, time}};
  if (utimensat(AT_FDCWD, path.c_str(), times.data(), 0) != 0) fail_with_errno("set the time of", path);
}

// Brings the seal up to date with an image that only has a new time.
bool is_image_intact(const StateDirectory& directory, Seal& seal) {
  const std::string path = directory.path_of(kImageFileNames[seal.current]);
  FileStamp& sealed = seal.images[seal.current];
  const FileStamp found = sealed_stamp_of(path);
  if (found != sealed && seal.checksum && found.size == sealed.size &&
      checksum_of(MappedFile(path).bytes()) == seal.checksum) {
    sealed = found;
  }
  return found == sealed;
}

}  // namespace

FileStamp sealed_stamp_of(const std::string& path) {
  FileStamp stamp = status_of(path).value_or(FileStatus{}).stamp;
  stamp.changed = 0;
  return stamp;
}

FileStamp stamp_for_seal(const std::string& path, std::optional<i64> time) {
  constexpr i64 kSecond = 1'000'000'000;
  if (!time) {
    // The file system's own clock, which build tools compare with; and then a time that it never gives.
    set_modification_time(path, {0, UTIME_NOW});
    time = sealed_stamp_of(path).modified + 1;
  }
  set_modification_time(path, {*time / kSecond, *time % kSecond});
  return sealed_stamp_of(path);
}

SealCheck check_seal(const StateDirectory& directory) {
  const std::optional<File> file = File::try_open(directory.path_of(kSealFileName), O_RDONLY);
  const FileStamp database = sealed_stamp_of(directory.path_of(kDatabaseFileName));
  if (!file)
    return {{},
            database == FileStamp{} ? "there is no state from an earlier link" : "the previous link was interrupted"};
  const std::string content = file->read_all();
  if (content.size() < sizeof(SealHeader)) return {{}, "the state is damaged"};
  const Bytes body = as_bytes(content).subspan(sizeof(SealHeader));
  const auto found = load<SealHeader>(as_bytes(content).data());
  const SealHeader expected = header_for(body);
  if (found.checksum != expected.checksum) return {{}, "the state is damaged"};
  if (found.linker != expected.linker) return {{}, "the state was written by another build of reweld"};
  if (found.boot != expected.boot) return {{}, "the machine was restarted since the previous link"};

  Seal seal;
  RecordReader{body}(seal);
  if (database != seal.database) return {{}, "the state was changed or copied since the previous link"};
  const bool is_intact = is_image_intact(directory, seal);
  return {seal, is_intact ? "" : "the output was modified since the previous link"};
}

void write_seal(const StateDirectory& directory, const Seal& seal) {
  RecordWriter writer;
  writer(seal);
  const std::string content = concat(as_text(bytes_of(header_for(writer.bytes()))), as_text(writer.bytes()));
  write_file(directory.path_of(kSealFileName), content);
}

void remove_seal(const StateDirectory& directory) {
  const std::string path = directory.path_of(kSealFileName);
  if (unlink(path.c_str()) != 0 && errno != ENOENT) fail_with_errno("remove", path);
}

}  // namespace reweld
