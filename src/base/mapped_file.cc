#include "reweld/base/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <unistd.h>

#include "reweld/base/error.h"

namespace reweld {

void Unmapper::operator()(u8* start) const { munmap(start, size); }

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
  // Some file systems have private mappings only.
  void* start = only_reads ? mmap(nullptr, stamp_.size, PROT_READ, MAP_PRIVATE, file.descriptor(), 0)
                           : mmap(nullptr, stamp_.size, PROT_READ | PROT_WRITE, MAP_SHARED, file.descriptor(), 0);
  if (start == MAP_FAILED) {
    if (!only_reads || errno != ENODEV) fail_with_errno("map", file.path());
    read_copy(file);
    return;
  }
  mapping_ = Mapping(static_cast<u8*>(start), {stamp_.size});
  bytes_ = {mapping_.get(), stamp_.size};
  suspect_ = std::make_unique<SuspectFile>(only_reads ? Culprit::input : Culprit::output, file.path(), stamp_, bytes_);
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

void MappedFile::let_go(Bytes part) const {
  const u64 page_size = getpagesize();
  const u64 skipped = -reinterpret_cast<uintptr_t>(part.data()) % page_size;
  if (!mapping_ || part.size() < skipped + page_size) return;
  madvise(const_cast<u8*>(part.data()) + skipped, (part.size() - skipped) / page_size * page_size, MADV_DONTNEED);
}

ZeroedMemory::ZeroedMemory(size_t size) {
  if (size == 0) return;
  void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) fail_with_errno("allocate", concat(size, " bytes"));
  if (size >= 2 * kMiB) madvise(start, size, MADV_HUGEPAGE);
  mapping_ = Mapping(static_cast<u8*>(start), {size});
}

}  // namespace reweld
