#pragma once

#include <array>
#include <deque>
#include <memory_resource>
#include <mutex>
#include <optional>
#include <string>

#include "gdb_format.h"
#include "reweld/elf/debug_contents.h"
#include "reweld/resolve/program.h"

namespace reweld {

// That an input lists a name. A patch compares these with the input's recorded ones, and leaves alone what stayed.
struct Listing {
  u64 fingerprint;
  u32 hash;   // gdb's, which leads to the slot.
  u32 entry;  // With the unit's ordinal instead of its number.
  auto operator<=>(const Listing&) const = default;
};

// Each name that the open inputs list is kept once.
struct ListedName {
  Hash key;
  std::string_view text;
  u32 hash = 0;
  std::optional<u32> number;  // For the builder.
};

struct NamedListing : Listing {
  ListedName* name;
};

struct GdbInput {
  DebugContents contents;
  std::vector<NamedListing> listings;  // Sorted.
  std::string obstacle;                // Why it cannot be indexed.
};

// What the open objects add to gdb's index.
class GdbInputs {
 public:
  explicit GdbInputs(const Program& program) : program_(program), inputs_(program.inputs.size()) {}

  void read_new();
  void forget_numbers();
  // Empty if it is not an open object.
  const GdbInput& operator[](InputId id) const { return inputs_[index_of(id)] ? *inputs_[index_of(id)] : nothing_; }

 private:
  struct Shard {
    std::mutex mutex;
    std::pmr::monotonic_buffer_resource texts;
    std::deque<ListedName> names;
    std::vector<ListedName*> table = std::vector<ListedName*>(16);  // By key, and at most half full.

    ListedName*& probe(Hash key);
  };

  GdbInput read(const OpenInput& input);
  NamedListing listing_of(u32 unit, u8 attributes, std::string_view text);
  void name_borrowed_entries();

  const Program& program_;
  std::vector<std::optional<GdbInput>> inputs_;  // By id.
  const GdbInput nothing_{};
  std::array<Shard, 64> shards_;
};

}  // namespace reweld
