#include "reweld/state/image_writer.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "reweld/base/error.h"
#include "reweld/state/output_file.h"

namespace reweld {
namespace {

constexpr u64 kSmallestPage = 4096;

constexpr u64 kPagesAtOnce = 8;
constexpr size_t kGroupsPerTask = 32;

std::vector<Extent> merged(std::vector<Extent> extents) {
  std::ranges::sort(extents);
  std::vector<Extent> result;
  for (const Extent extent : extents) {
    if (result.empty() || extent.offset > result.back().end()) result.push_back({extent.offset, 0});
    result.back().size = std::max(result.back().end(), extent.end()) - result.back().offset;
  }
  return result;
}

Extent pages_around(Extent extent) {
  const u64 start = extent.offset - extent.offset % kSmallestPage;
  return {start, align_up(extent.end(), kSmallestPage) - start};
}

// Cuts the writes at the pages' borders, and sorts them by page. Within one they keep their order.
std::vector<Image::Write> sorted_by_page(const Image& patch) {
  std::vector<Image::Write> pieces;
  for (auto [offset, bytes] : patch.writes()) {
    while (!bytes.empty()) {
      const u64 size = std::min<u64>(bytes.size(), kSmallestPage - offset % kSmallestPage);
      pieces.push_back({std::exchange(offset, offset + size), bytes.first(size)});
      bytes = bytes.subspan(size);
    }
  }
  std::ranges::stable_sort(pieces, {}, [](const Image::Write& piece) { return piece.offset / kSmallestPage; });
  return pieces;
}

// Adjacent pages, and the pieces in them.
struct PageGroup {
  Extent pages;
  std::span<const Image::Write> pieces;
};

std::vector<PageGroup> group_by_pages(std::span<const Image::Write> pieces, u64 file_size) {
  std::vector<PageGroup> groups;
  for (const Image::Write& piece : pieces) {
    const auto joins = [&](Extent pages) {
      return piece.offset < pages.offset + std::min(pages.size + kSmallestPage, kPagesAtOnce * kSmallestPage);
    };
    if (groups.empty() || !joins(groups.back().pages))
      groups.push_back({pages_around({piece.offset, 1}), {&piece, 0UL}});
    PageGroup& group = groups.back();
    group.pages.size = std::min(align_up(piece.offset + 1, kSmallestPage), file_size) - group.pages.offset;
    group.pieces = {group.pieces.data(), &piece + 1};
  }
  return groups;
}

}  // namespace

ImageWriter::ImageWriter(const StateDirectory& directory, Seal& seal, const Image& patch, u64 file_size)
    : directory_(directory),
      seal_(seal),
      pieces_(sorted_by_page(patch)),
      file_system_(file_system_of(directory.path())),
      old_size_(seal.images[seal.current].size),
      new_size_(std::max(file_size, old_size_)),
      target_(seal.current) {}

// A write lease is granted only if nobody else runs, maps or has open the file. With no other name, nobody can start.
bool ImageWriter::open_if_ours_alone(u32 image) {
  std::optional<File> file = can_reuse_images() ? File::try_open(path_of(image), O_RDWR) : std::nullopt;
  if (!file || file->status().links != 1 || fcntl(file->descriptor(), F_SETLEASE, F_WRLCK) != 0) return false;
  fcntl(file->descriptor(), F_SETLEASE, F_UNLCK);
  file_ = std::move(*file);
  return true;
}

bool ImageWriter::bring_spare_up_to_date(Bytes current, const Workers& workers) {
  const std::string path = path_of(seal_.spare());
  const Coverage coverage = coverage_needed(directory_, seal_, seal_.spare());
  const FileStamp sealed = std::exchange(seal_.images[seal_.spare()], {});
  if (sealed.size == 0 || stamp_of(path).size != sealed.size || !open_if_ours_alone(seal_.spare())) return false;
  reserve_space(file_, new_size_);
  for (const Extent extent : seal_.missed)
    write(extent.offset, current.subspan(extent.offset, std::min(extent.size, current.size() - extent.offset)));
  return seal_.checksum.matches(MappedFile(file_, MappedFile::Access::read).bytes().first(old_size_), coverage,
                                workers);
}

void ImageWriter::prepare(const FileAttributes& attributes, const Workers& workers) {
  try {
    if (!open_if_ours_alone(seal_.current)) {
      target_ = seal_.spare();
      const MappedFile current(path_of(seal_.current));
      if (current.bytes().size() != old_size_) fail(path_of(seal_.current), " changed during the link");
      if (!bring_spare_up_to_date(current.bytes(), workers)) {
        remove_file(path_of(target_));
        file_ = File(path_of(target_), O_RDWR | O_CREAT | O_EXCL, kProgramMode);
        if (file_system_.is_local) reserve_space(file_, new_size_);
        write(0, current.bytes());
      }
    }
    reserve_space(file_, new_size_);
    mapping_.emplace(file_, MappedFile::Access::write);
    claim_pages();
    set_attributes(file_, attributes);
  } catch (const Error&) {
    mapping_.reset();
    if (target_ == seal_.current) std::ignore = ftruncate(file_.descriptor(), static_cast<off_t>(old_size_));
    if (target_ != seal_.current) unlink(path_of(target_).c_str());
    file_ = {};
    throw;
  }
}

// A file system that copies on write finds room for a page when it is first dirtied, so that is done beforehand.
void ImageWriter::claim_pages() const {
  if (file_system_.overwrites_in_place) return;
  volatile u8* const bytes = mapping_->writable_bytes().data();
  const bool has_room = survives([&] {
    // An atomic operation faults once, where a load and a store would fault twice.
    for (const Image::Write& piece : pieces_) __atomic_fetch_or(&bytes[piece.offset], 0, __ATOMIC_RELAXED);
  });
  if (!has_room) fail("cannot write ", file_.path(), ": the disk is full or failing");
}

// Reading and writing pages costs less than faulting them in. But the old bytes may be half gone by now, so a system
// call that fails is not the end while the mapping works.
Extent ImageWriter::edit_pages(Extent pages, std::span<const Image::Write> pieces) {
  std::array<u8, 2 * kPagesAtOnce * kSmallestPage> buffers;
  const MutableBytes old(buffers.data(), std::min<u64>(pages.size, buffers.size() / 2));
  const MutableBytes now(&buffers[old.size()], old.size());
  const MutableBytes mapped = mapping_->writable_bytes().subspan(pages.offset, pages.size);
  if (pread(file_.descriptor(), old.data(), old.size(), static_cast<off_t>(pages.offset)) != std::ssize(old))
    copy_bytes(old.data(), mapped);
  // Most of an edited file's debug strings and code stay as they were.
  const auto is_there = [&](const Image::Write& piece) {
    return as_text(old).substr(piece.offset - pages.offset).starts_with(as_text(piece.bytes));
  };
  if (std::ranges::all_of(pieces, is_there)) return {};
  copy_bytes(now.data(), old);
  for (const Image::Write& piece : pieces) copy_bytes(&now[piece.offset - pages.offset], piece.bytes);

  const Extent differing = seal_.checksum.replace(pages.offset, old, now);
  if (differing.size == 0) return {};
  const Bytes bytes = now.subspan(differing.offset - pages.offset, differing.size);
  if (pwrite(file_.descriptor(), bytes.data(), bytes.size(), static_cast<off_t>(differing.offset)) != std::ssize(bytes))
    copy_bytes(&mapped[differing.offset - pages.offset], bytes);
  return differing;
}

u64 ImageWriter::apply(const Workers& workers) {
  const MutableBytes image = mapping_->writable_bytes();
  const Extent growth{old_size_, new_size_ - old_size_};
  seal_.checksum.subtract(image.first(old_size_), growth);
  seal_.checksum.add(image, growth);
  std::vector<Extent> changed;
  if (growth.size != 0) changed.push_back(pages_around(growth));
  const std::vector<PageGroup> groups = group_by_pages(pieces_, new_size_);
  std::vector<Extent> written(groups.size());
  workers.for_each((groups.size() + kGroupsPerTask - 1) / kGroupsPerTask, [&](size_t task) {
    for (size_t i = task * kGroupsPerTask; i < std::min(groups.size(), (task + 1) * kGroupsPerTask); i++)
      written[i] = edit_pages(groups[i].pages, groups[i].pieces);
  });
  for (const Extent extent : written) {
    bytes_written_ += extent.size;
    if (extent.size != 0) changed.push_back(pages_around(extent));
  }
  mapping_.reset();
  file_.close();

  if (target_ != seal_.current) {
    seal_.current = target_;
    seal_.missed.clear();
    if (!can_reuse_images()) unlink(path_of(seal_.spare()).c_str());
    seal_image(directory_, seal_, seal_.spare());
  }
  if (seal_.images[seal_.spare()] != FileStamp{}) {
    seal_.missed.insert(seal_.missed.end(), changed.begin(), changed.end());
    seal_.missed = merged(std::move(seal_.missed));
  }
  return bytes_written_;
}

void ImageWriter::write(u64 offset, Bytes bytes) {
  file_.write_at(offset, bytes);
  bytes_written_ += bytes.size();
}

}  // namespace reweld
