#pragma once

#include "reweld/elf/sframe.h"
#include "reweld/inputs/catalog.h"

namespace reweld {

// An input keeps its id from link to link, whatever happens to its name, content and position.
enum class InputId : u32 { none, linker };

// The linker is an input too: it defines symbols like `_end`, and refers to the entry point.
enum class InputKind : u8 { absent, linker, object, shared_library };

// What an input asks of the output as a whole.
struct InputDemands {
  GnuProperties properties;
  SframeTotals sframe;            // Of its live functions.
  bool executable_stack = false;  // It asks for that, or does not say.
  bool declares_stack = false;    // It says. If no input does, the output does not either.
  bool thread_descriptors = false;
  bool text_relocations = false;
  bool static_thread_locals = false;
  bool gnu_abi = false;
  bool variant_calls = false;     // It needs a PLT entry for a function with Trait::variant_calls.
  bool outward_branches = false;  // A branch that could take a thunk may lead to an address of no section.
  bool operator==(const InputDemands&) const = default;
};

struct Input {
  Hash content;
  Hash name;
  u64 size = 0;
  u32 order = 0;
  InputKind kind = InputKind::absent;
  bool lazy = false;      // An archive member, or a library under --as-needed.
  bool excluded = false;  // By --exclude-libs.
  bool loaded = false;
  bool mapped_at_run_time = false;  // A shared library that is loaded, or that such a one needs, however indirectly.
  InputDemands demands;
  bool operator==(const Input&) const = default;
};

// What inputs are matched by.
struct InputKey {
  Hash content;
  Hash name;
  InputKind kind = InputKind::absent;
  bool lazy = false;
  bool excluded = false;
};

// The objects, archive members and shared libraries of this link, matched with those of the previous one.
class Inputs {
 public:
  Inputs(Catalog catalog, std::vector<Input> before, const Options& options, const Workers& workers = Workers(1));

  [[nodiscard]] size_t size() const { return rows_.size(); }
  const Input& operator[](InputId id) const { return rows_[index_of(id)]; }
  Input& operator[](InputId id) { return rows_[index_of(id)]; }
  [[nodiscard]] const std::vector<Input>& rows() const { return rows_; }
  // As the previous link left it; absent if it is new.
  [[nodiscard]] const Input& before(InputId id) const { return before_[index_of(id)]; }

  [[nodiscard]] const std::vector<InputId>& in_order() const { return in_order_; }
  [[nodiscard]] const std::vector<InputId>& fresh() const { return fresh_; }  // New or changed, in order.
  [[nodiscard]] const std::vector<InputId>& removed() const { return removed_; }
  [[nodiscard]] bool is_fresh(InputId id) const {
    return before(id).kind == InputKind::absent || before(id).content != (*this)[id].content;
  }

  [[nodiscard]] const Catalog& catalog() const { return catalog_; }
  Catalog release_catalog() { return std::move(catalog_); }
  [[nodiscard]] const InputFile& file_of(InputId id) const { return catalog_.files[sources_[index_of(id)].file]; }
  [[nodiscard]] const Member& member_of(InputId id) const { return file_of(id).members[sources_[index_of(id)].member]; }
  [[nodiscard]] Bytes content_of(InputId id) const;
  [[nodiscard]] std::string name_of(InputId id) const;
  // An error for each library that a loaded object names, and that was not found.
  [[nodiscard]] std::vector<std::string> describe_missing_libraries() const;

 private:
  struct Source {
    u32 file = 0;
    u32 member = 0;
  };

  // What is matched: the inputs in link order, and where each comes from.
  template <class Origin>
  struct Listing {
    std::vector<InputKey> keys;
    std::vector<Origin> origins;
  };

  [[nodiscard]] Listing<Source> list_catalog(const Options& options) const;
  [[nodiscard]] Listing<InputId> list_previous_link() const;

  Catalog catalog_;
  std::vector<Input> before_;
  std::vector<Input> rows_;
  std::vector<Source> sources_;
  std::vector<InputId> in_order_;
  std::vector<InputId> fresh_;
  std::vector<InputId> removed_;
};

inline constexpr u32 kUnmatched = ~u32{0};

// For each of `now`, the position in `before` of the input that it continues, or kUnmatched. Matches go by content,
// then name, then position, and never cross: an input that moved past others counts as removed and added.
std::vector<u32> match_inputs(std::span<const InputKey> before, std::span<const InputKey> now);

}  // namespace reweld
