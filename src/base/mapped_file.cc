#include "reweld/base/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <unistd.h>
#include <boost/interprocess/mapped_region.hpp>

#include "reweld/base/error.h"

namespace reweld {
namespace {

namespace interprocess = boost::interprocess;

struct MappableFile {
  int descriptor;
  [[nodiscard]] interprocess::mapping_handle_t get_mapping_handle() const { return {descriptor, false}; }
};

}  // namespace

// Opening a FIFO would wait for a writer.
MappedFile::MappedFile(const std::string& path) : MappedFile(File(path, O_RDONLY | O_NONBLOCK), Access::read) {}

MappedFile::MappedFile(const File& file, Access access) {
  const FileStatus status = file.status();
  if (status.directory) fail(file.path(), ": is a directory");
  stamp_ = status.stamp;
  if (stamp_.size == 0) return;
  // Reading is faster here, and a process may have only 65,000 mappings.
  const bool only_reads = access == Access::read;
  if (only_reads && stamp_.size <= 16 * kKiB) {
    read_copy(file);
    return;
  }
  try {
    // Some file systems have private mappings only.
    const auto mode = only_reads ? interprocess::read_private : interprocess::read_write;
    region_ = std::make_unique<interprocess::mapped_region>(MappableFile{file.descriptor()}, mode, 0, stamp_.size);
    bytes_ = {static_cast<u8*>(region_->get_address()), stamp_.size};
    suspect_ =
        std::make_unique<SuspectFile>(only_reads ? Culprit::input : Culprit::output, file.path(), stamp_, bytes_);
  } catch (const interprocess::interprocess_exception& error) {
    if (!only_reads || error.get_native_error() != ENODEV) fail("cannot map ", file.path(), ": ", error.what());
    read_copy(file);
  }
}

void MappedFile::read_copy(const File& file) {
  copy_.resize(stamp_.size);
  size_t size = 0;
  while (size < copy_.size()) {
    const ssize_t count = pread(file.descriptor(), &copy_[size], copy_.size() - size, static_cast<off_t>(size));
    if (count < 0) fail_with_errno("read", file.path());
    if (count == 0) break;
    size += count;
  }
  bytes_ = std::span(copy_).first(size);
}

MappedFile::MappedFile(MappedFile&&) noexcept = default;
MappedFile& MappedFile::operator=(MappedFile&&) noexcept = default;
MappedFile::~MappedFile() = default;

void MappedFile::let_go(Bytes part) const {
  const u64 page_size = interprocess::mapped_region::get_page_size();
  const u64 skipped = -reinterpret_cast<uintptr_t>(part.data()) % page_size;
  if (!region_ || part.size() < skipped + page_size) return;
  madvise(const_cast<u8*>(part.data()) + skipped, (part.size() - skipped) / page_size * page_size, MADV_DONTNEED);
}

ZeroedMemory::ZeroedMemory(size_t size) {
  if (size == 0) return;
  void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) fail_with_errno("allocate", concat(size, " bytes"));
  if (size >= 2 * kMiB) madvise(start, size, MADV_HUGEPAGE);
  bytes_ = {static_cast<u8*>(start), size};
}

ZeroedMemory& ZeroedMemory::operator=(ZeroedMemory&& other) noexcept {
  std::swap(bytes_, other.bytes_);
  return *this;
}

ZeroedMemory::~ZeroedMemory() {
  if (!bytes_.empty()) munmap(bytes_.data(), bytes_.size());
}

}  // namespace reweld
