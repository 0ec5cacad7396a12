// A program that Clang built with -pgo-temporal-instrumentation notes the order in which its functions are first
// called, and `llvm-profdata merge` keeps a sample of those *traces*. They give each function as a hash of its name.
// The name is in the profile's hash table of counters.

#include "reweld/elf/temporal_profile.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "reweld/base/error.h"

namespace reweld {
namespace {

// The words of the header.
enum class ProfileWord : u8 { magic, version, hash_table = 4, traces = 7 };

class ProfileReader {
 public:
  ProfileReader(const std::string& path, Bytes bytes) : path_(path), bytes_(bytes), allowance_(bytes.size()) {
    constexpr u64 kMagic = 0x8169666f72706cff;
    constexpr u64 kHasTraces = u64{1} << 63;
    if (bytes.size() < sizeof kMagic || header(ProfileWord::magic) != kMagic)
      fail(path, ": is not an indexed profile; make one with `llvm-profdata merge`");
    if ((header(ProfileWord::version) & kHasTraces) == 0)
      fail(path, ": has no traces; compile with -mllvm -pgo-temporal-instrumentation");
  }

  // By hash: higher for a function that is called earlier, and in more traces.
  std::map<u64, double> read_urgencies() {
    std::map<u64, double> urgencies;
    at_ = header(ProfileWord::traces);
    u64 count = take<u64>();
    take<u64>();  // Of how many these are a sample.
    for (; count != 0; count--) {
      const auto weight = static_cast<double>(take<u64>());
      const auto length = take<u64>();
      for (u64 i = 0; i < length; i++)
        urgencies[take<u64>()] += weight * static_cast<double>(length - i) / static_cast<double>(length);
    }
    return urgencies;
  }

  std::map<u64, std::string_view> read_names() {
    std::map<u64, std::string_view> names;
    at_ = header(ProfileWord::hash_table);
    u64 count = take<u64>();
    take<u64>();  // The number of entries.
    for (; count != 0; count--) {
      const auto bucket = take<u64>();
      if (bucket == 0) continue;
      const u64 next_bucket = std::exchange(at_, bucket);
      for (auto entries = take<u16>(); entries != 0; entries--) {
        const auto hash = take<u64>();
        const auto name_size = take<u64>();
        const auto counters_size = take<u64>();
        const std::string_view name = as_text(take(name_size));
        names[hash] = name.substr(name.rfind(';') + 1);  // That of a static function begins with its file.
        take(counters_size);
      }
      at_ = next_bucket;
    }
    return names;
  }

 private:
  // No byte of a sound profile is read twice, which bounds the time that a damaged one takes.
  Bytes take(u64 size) {
    if (at_ > bytes_.size() || size > std::min(bytes_.size() - at_, allowance_))
      fail(path_, ": is damaged or cut short");
    allowance_ -= size;
    return bytes_.subspan(std::exchange(at_, at_ + size), size);
  }

  template <class Number>
  Number take() {
    return load<Number>(take(sizeof(Number)).data());
  }

  u64 header(ProfileWord word) {
    at_ = index_of(word) * sizeof(u64);
    return take<u64>();
  }

  const std::string& path_;
  Bytes bytes_;
  u64 allowance_;
  u64 at_ = 0;
};

}  // namespace

std::vector<std::string> functions_by_first_call(const std::string& path, Bytes profile) {
  ProfileReader reader(path, profile);
  const std::map<u64, std::string_view> names = reader.read_names();
  std::set<std::pair<double, std::string_view>> ranked;
  for (const auto& [hash, urgency] : reader.read_urgencies()) {
    if (names.contains(hash)) ranked.emplace(-urgency, names.at(hash));
  }
  std::vector<std::string> functions;
  std::set<std::string_view> seen;
  for (const auto& [rank, name] : ranked) {
    if (seen.insert(name).second) functions.emplace_back(name);
  }
  return functions;
}

}  // namespace reweld
