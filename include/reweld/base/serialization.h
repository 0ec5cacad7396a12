#pragma once

#include <string>
#include <utility>

#include "reweld/base/error.h"

// Records with strings or vectors in them list their fields once, in a static `fields(self, visit)`, which serves
// both directions. Anything trivially copyable is taken as its bytes, but `Bytes` stand for what they point to.
namespace reweld {

class RecordWriter {
 public:
  template <class... Fields>
  void operator()(const Fields&... fields) {
    (write(fields), ...);
  }
  [[nodiscard]] Bytes bytes() const { return as_bytes(text_); }
  void clear() { text_.clear(); }

 private:
  template <class T>
  void write(const T& value) {
    if constexpr (std::is_trivially_copyable_v<T> && !std::is_same_v<T, Bytes>) {
      text_ += as_text(bytes_of(value));
    } else if constexpr (requires { T::fields(value, *this); }) {
      T::fields(value, *this);
    } else {
      write(static_cast<u64>(value.size()));
      if constexpr (std::is_trivially_copyable_v<typename T::value_type>) {
        text_ += as_text(bytes_of_all(value));
      } else {
        for (const auto& element : value) write(element);
      }
    }
  }

  std::string text_;
};

class RecordReader {
 public:
  explicit RecordReader(Bytes bytes) : rest_(bytes) {}

  template <class... Fields>
  void operator()(Fields&... fields) {
    (read(fields), ...);
  }

 private:
  void require(u64 size) const {
    if (size > rest_.size()) fail("a record of the link state is cut short");
  }

  void take(void* to, size_t size) {
    require(size);
    copy_bytes(static_cast<u8*>(to), rest_.first(size));
    rest_ = rest_.subspan(size);
  }

  // They point into the record.
  void read(Bytes& value) {
    u64 size = 0;
    read(size);
    require(size);
    value = std::exchange(rest_, rest_.subspan(size)).first(size);
  }

  template <class T>
  void read(T& value) {
    if constexpr (std::is_trivially_copyable_v<T>) {
      take(&value, sizeof(T));
    } else if constexpr (requires { T::fields(value, *this); }) {
      T::fields(value, *this);
    } else {
      u64 count = 0;
      read(count);
      require(count);
      value.resize(count);
      if constexpr (std::is_trivially_copyable_v<typename T::value_type>) {
        take(value.data(), count * sizeof(typename T::value_type));
      } else {
        for (auto& element : value) read(element);
      }
    }
  }

  Bytes rest_;
};

}  // namespace reweld
