#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "reweld/base/hash.h"
#include "reweld/script/glob.h"

namespace reweld {

struct SymbolPattern {
  Glob glob;
  bool demangled = false;  // From an `extern "C++"` block.
};

// Names and globs, mangled or `extern "C++"`. Matching is safe from many threads.
class SymbolPatterns {
 public:
  // Where several patterns match, the lowest rank counts.
  void add(const SymbolPattern& pattern, u32 rank = 0);

  [[nodiscard]] bool empty() const { return spellings_[0].empty() && spellings_[1].empty(); }
  [[nodiscard]] bool matches(std::string_view name) const { return best_rank(name).has_value(); }
  [[nodiscard]] std::optional<u32> best_rank(std::string_view name) const;

 private:
  // Every link reads its lists, however little it patches, and they may hold 100,000 names. So those are kept as
  // hashes in an open-addressed table, with no allocation for each.
  class Spelling {
   public:
    void add(const Glob& glob, u32 rank);
    [[nodiscard]] bool empty() const { return names_.empty() && by_prefix_.empty() && by_suffix_.empty(); }
    void improve(std::string_view name, std::optional<u32>& best) const;

   private:
    [[nodiscard]] size_t slot_of(Hash name) const;

    std::vector<std::pair<Hash, u32>> names_;
    std::vector<u32> slots_;  // A position in `names_` plus one, or 0.
    // Globs, by the longer of their two literal ends and its length. A name is tried only against those that it shares.
    using Globs = std::map<size_t, std::multimap<std::string, std::pair<Glob, u32>, std::less<>>>;
    Globs by_prefix_;
    Globs by_suffix_;
  };
  std::array<Spelling, 2> spellings_;  // Mangled, then demangled.
};

struct VersionDefinition {
  std::string name;
  std::vector<std::string> parents;
};

class VersionScript {
 public:
  // The top bit of an ELF version index means "hidden", and two indices are reserved.
  static constexpr size_t kMaxVersions = 0x7fff - 2;

  // Patterns that are added next belong to this version. One without a name is the anonymous version.
  void begin_version(std::string name);
  void add_pattern(const SymbolPattern& pattern, bool local);
  void add_parent(std::string name) { versions_.back().parents.push_back(std::move(name)); }
  // Adds a version for the symbols that no pattern matches.
  void add_fallback_version(std::string name);

  // The named versions, in order. The one at position i has the ELF version index i + 2.
  [[nodiscard]] const std::vector<VersionDefinition>& versions() const { return versions_; }
  [[nodiscard]] std::optional<u16> index_of_version(std::string_view version) const;
  [[nodiscard]] bool defines(std::string_view version) const { return index_of_version(version).has_value(); }
  // The ELF version index for a defined symbol: 0 makes it local, and 1 is global without a version.
  // Empty if no pattern matches.
  [[nodiscard]] std::optional<u16> version_of(std::string_view name) const;
  // For `name@VERSION`, only that version's own patterns count.
  [[nodiscard]] bool hides(std::string_view name, u16 version) const;
  // The mangled names that `global:` lists without a wildcard.
  [[nodiscard]] std::vector<std::string> exact_global_names() const;

 private:
  std::vector<VersionDefinition> versions_;
  std::map<std::string, u16, std::less<>> indices_;
  u16 current_index_ = 1;
  SymbolPatterns patterns_;
  std::vector<SymbolPatterns> own_patterns_;  // By named version. The local ones have rank 1.
  std::string exact_global_names_;            // Each ends with a zero byte.
  std::optional<u16> fallback_;
};

}  // namespace reweld
