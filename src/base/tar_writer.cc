#include <fcntl.h>

#include <array>
#include <numeric>
#include <vector>

#include "reweld/base/error.h"
#include "reweld/base/tar_writer.h"

namespace reweld {
namespace {

constexpr size_t kTarBlock = 512;
constexpr u64 kLargestTarMember = (u64{1} << 33) - 1;  // Eleven octal digits.

struct TarHeader {
  std::array<char, 100> name;
  std::array<char, 8> mode, owner, group;
  std::array<char, 12> size, time;
  std::array<char, 8> checksum;
  char type;
  std::array<char, 100> link;
  std::array<char, 8> magic{'u', 's', 't', 'a', 'r', 0, '0', '0'};
  std::array<char, 247> unused;
};
static_assert(sizeof(TarHeader) == kTarBlock);

template <size_t kSize>
void put_octal(std::array<char, kSize>& field, u64 value) {
  field.back() = 0;
  for (size_t at = kSize - 1; at != 0; value /= 8) field[--at] = static_cast<char>('0' + value % 8);
}

// It begins with its own length.
std::string pax_record(std::string_view key, std::string_view value) {
  const std::string rest = concat(' ', key, '=', value, '\n');
  return concat(rest.size() + concat(rest.size() + concat(rest.size()).size()).size(), rest);
}

}  // namespace

TarWriter::TarWriter(std::string path) : file_(std::move(path), O_WRONLY | O_CREAT | O_TRUNC) {}

void TarWriter::add(std::string_view name, char type, Bytes content) const {
  if (name.size() > sizeof(TarHeader::name) || content.size() > kLargestTarMember)
    add_record("header", 'x', as_bytes(pax_record("path", name) + pax_record("size", concat(content.size()))));
  add_record(name, type, content);
}

void TarWriter::add_record(std::string_view name, char type, Bytes content) const {
  TarHeader header{.type = type};
  name.copy(header.name.data(), header.name.size());
  put_octal(header.mode, type == '5' ? 0755 : 0644);
  put_octal(header.size, content.size());
  header.checksum.fill(' ');
  put_octal(header.checksum, std::accumulate(bytes_of(header).begin(), bytes_of(header).end(), u64{0}));
  file_.write(bytes_of(header));
  file_.write(content);
  file_.write(std::vector<u8>(-content.size() % kTarBlock));
}

void TarWriter::finish() {
  file_.write(std::vector<u8>(2 * kTarBlock));
  file_.close();
}

}  // namespace reweld
