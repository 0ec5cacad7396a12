#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

#include "reweld/base/mapped_file.h"
#include "reweld/base/parallel.h"
#include "reweld/base/record_checksums.h"
#include "reweld/base/store.h"

namespace reweld {

// An array that a full link builds flat, and that a patch reads from the store a page at a time, copying only the
// pages that it edits. New elements are zero. Threads may share one that is flat or owns all its pages. Growing a flat
// one moves it, and a reference from `[]` does not see a later `edit`.
template <class T>
class PagedVector {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  // With its checksums this fits one LMDB page.
  static constexpr size_t kPerPage = PartChecksums().size() * kSmallestPart / sizeof(T);

  explicit PagedVector(Table table) : table_(table) {}

  void attach(const Store& store, size_t size) {
    store_ = &store;
    size_ = size;
    pages_.resize(page_count());
  }

  // For a flat one that is still all zeros. A page that is read first faults twice, and interrupts every thread.
  void clear_on(const Workers& workers) {
    workers.for_each_in_batches<512>(page_count(), [&](size_t number) { flat()[number * kPerPage] = T{}; });
  }

  void own_all_pages(const Workers& workers) {
    sharers_ = &workers;
    workers.for_each_in_batches<64>(pages_.size(), [&](size_t number) { own_page(number); });
  }

  [[nodiscard]] size_t size() const { return size_; }

  const T& operator[](size_t i) const { return store_ == nullptr ? flat()[i] : *stored_run(i, 1); }
  T& edit(size_t i) { return store_ == nullptr ? flat()[i] : own_page(i / kPerPage)[i % kPerPage]; }

  // For loops that would otherwise wait for memory at each step.
  void prefetch(size_t i) const {
    if (store_ == nullptr) __builtin_prefetch(flat() + i);
  }
  // Leaves the page alone if nothing changes.
  void set(size_t i, const T& value) {
    if (store_ == nullptr || !((*this)[i] == value)) edit(i) = value;
  }

  void reserve(size_t capacity) {
    if (store_ != nullptr || capacity * sizeof(T) <= memory_.bytes().size()) return;
    ZeroedMemory larger((std::max(capacity, 2 * size_) + kPerPage) * sizeof(T));
    copy_bytes(larger.bytes().data(), memory_.bytes().first(size_ * sizeof(T)));
    memory_ = std::move(larger);
  }

  void grow_to(size_t size) {
    reserve(size);
    size_ = size;
    while (store_ != nullptr && pages_.size() < page_count()) {
      pages_.emplace_back();
      if (sharers_ != nullptr) own_page(pages_.size() - 1);
    }
  }

  void push_back(const T& value) {
    grow_to(size_ + 1);
    edit(size_ - 1) = value;
  }

  void pop_back() { edit(--size_) = T{}; }

  void clear() {
    while (size_ != 0) pop_back();
  }

  // The longest run from `i` that is contiguous in memory, up to `count` elements.
  [[nodiscard]] std::span<const T> run(size_t i, size_t count) const {
    if (store_ == nullptr) return {flat() + i, count};
    count = std::min(count, kPerPage - i % kPerPage);
    return {stored_run(i, std::max<size_t>(count, 1)), count};
  }

  void append(std::span<const T> values) {
    size_t at = size_;
    grow_to(size_ + values.size());
    while (!values.empty()) {
      const size_t count = run(at, values.size()).size();
      std::copy_n(values.data(), count, &edit(at));
      values = values.subspan(count);
      at += count;
    }
  }

  void save(Store& store) const {
    const auto save_page = [&](size_t i) {
      const Key key{table_, static_cast<u32>(i)};
      if (store_ == nullptr) {
        store.put(key, bytes_of_all(run(i * kPerPage, std::min(kPerPage, size_ - i * kPerPage))));
      } else if (pages_[i].owned) {
        store.put(key, bytes_of(*pages_[i].owned));
      }
    };
    if (sharers_ != nullptr) return sharers_->for_each_in_batches<64>(pages_.size(), save_page);
    for (size_t i = 0; i < (store_ == nullptr ? page_count() : pages_.size()); i++) save_page(i);
  }

 private:
  struct Page {
    const T* data = nullptr;
    std::unique_ptr<std::array<T, kPerPage>> owned;
    const u8* checksums = nullptr;
    PartSet unchecked = 0;
  };

  [[nodiscard]] size_t page_count() const { return (size_ + kPerPage - 1) / kPerPage; }
  [[nodiscard]] T* flat() const { return reinterpret_cast<T*>(memory_.bytes().data()); }
  [[nodiscard]] std::span<const T> stored(size_t number) const {
    return store_->get_array<T>({table_, static_cast<u32>(number)});
  }

  const T* stored_run(size_t i, size_t count) const {
    Page& page = pages_[i / kPerPage];
    if (page.data == nullptr) find_page(i / kPerPage);
    if (const PartSet parts = page.unchecked & parts_covering(i % kPerPage * sizeof(T), count * sizeof(T))) {
      check_parts(bytes_of_all(std::span(page.data, kPerPage)), page.checksums, parts);
      page.unchecked &= ~parts;
    }
    return page.data + i % kPerPage;
  }

  void find_page(size_t number) const {
    const auto [bytes, checksums] = store_->get_unchecked({table_, static_cast<u32>(number)});
    if (bytes.size() != kPerPage * sizeof(T)) {
      own_page(number);
    } else {
      pages_[number] = {reinterpret_cast<const T*>(bytes.data()), {}, checksums, checksums ? kAllParts : PartSet{}};
    }
  }

  T* own_page(size_t number) const {
    Page& page = pages_[number];
    if (!page.owned) {
      page.owned = std::make_unique<std::array<T, kPerPage>>();
      const std::span<const T> found = stored(number);
      std::copy_n(found.data(), std::min(found.size(), kPerPage), page.owned->data());
      page.data = page.owned->data();
      page.unchecked = 0;
    }
    return page.owned->data();
  }

  Table table_;
  size_t size_ = 0;
  ZeroedMemory memory_;
  const Store* store_ = nullptr;
  const Workers* sharers_ = nullptr;  // Once it owns all its pages.
  mutable std::vector<Page> pages_;
};

}  // namespace reweld
