#include "reweld/script/symbol_patterns.h"

#include <algorithm>

#include "reweld/base/demangle.h"
#include "reweld/base/text.h"

namespace reweld {
namespace {

// GNU ld's order among the patterns of a version script that match one symbol.
enum class Precedence : u8 { exact, global_glob, local_glob, global_star, local_star };

// A rank holds the precedence, then the version, then a bit for `local:`. Among exact names the first version wins,
// and among globs the last, so theirs is stored inverted.
constexpr u32 kPrecedenceShift = 17;

u32 rank_of(const Glob& glob, u16 version, bool local) {
  Precedence precedence = local ? Precedence::local_glob : Precedence::global_glob;
  if (glob.matches_everything()) precedence = local ? Precedence::local_star : Precedence::global_star;
  if (glob.is_literal()) precedence = Precedence::exact;
  const u32 order = glob.is_literal() ? version : static_cast<u16>(~version);
  return static_cast<u32>(precedence) << kPrecedenceShift | order << 1 | static_cast<u32>(local);
}

u16 version_in(u32 rank) {
  if ((rank & 1) != 0) return 0;
  const bool exact = static_cast<Precedence>(rank >> kPrecedenceShift) == Precedence::exact;
  return static_cast<u16>(exact ? rank >> 1 : ~(rank >> 1));
}

}  // namespace

size_t SymbolPatterns::Spelling::slot_of(Hash name) const {
  const size_t mask = slots_.size() - 1;
  size_t slot = name.low & mask;
  while (slots_[slot] != 0 && names_[slots_[slot] - 1].first != name) slot = (slot + 1) & mask;
  return slot;
}

void SymbolPatterns::Spelling::add(const Glob& glob, u32 rank) {
  if (!glob.is_literal()) {
    const bool takes_suffix = glob.suffix().size() > glob.prefix().size();
    const std::string_view end = takes_suffix ? glob.suffix() : glob.prefix();
    (takes_suffix ? by_suffix_ : by_prefix_)[end.size()].emplace(end, std::pair(glob, rank));
    return;
  }
  if (2 * names_.size() >= slots_.size()) {
    slots_.assign(std::max<size_t>(4 * slots_.size(), 16), 0);
    for (u32 i = 0; i < names_.size(); ++i) slots_[slot_of(names_[i].first)] = i + 1;
  }
  const Hash name = hash_text(glob.pattern());
  u32& slot = slots_[slot_of(name)];
  if (slot == 0) {
    names_.emplace_back(name, rank);
    slot = static_cast<u32>(names_.size());
  }
  names_[slot - 1].second = std::min(names_[slot - 1].second, rank);
}

void SymbolPatterns::Spelling::improve(std::string_view name, std::optional<u32>& best) const {
  const auto is_better = [&](u32 rank) { return !best || rank < *best; };
  const u32 slot = names_.empty() ? 0 : slots_[slot_of(hash_text(name))];
  if (slot != 0 && is_better(names_[slot - 1].second)) best = names_[slot - 1].second;
  for (const Globs* globs : {&by_prefix_, &by_suffix_}) {
    for (const auto& [length, by_end] : *globs) {
      if (length > name.size()) break;
      auto [at, end] = by_end.equal_range(name.substr(globs == &by_prefix_ ? 0 : name.size() - length, length));
      for (; at != end; ++at) {
        const auto& [glob, rank] = at->second;
        if (is_better(rank) && glob.matches(name)) best = rank;
      }
    }
  }
}

void SymbolPatterns::add(const SymbolPattern& pattern, u32 rank) {
  spellings_[pattern.demangled ? 1 : 0].add(pattern.glob, rank);
}

std::optional<u32> SymbolPatterns::best_rank(std::string_view name) const {
  std::optional<u32> best;
  if (!spellings_[0].empty()) spellings_[0].improve(name, best);
  if (!spellings_[1].empty()) spellings_[1].improve(demangle(name), best);
  return best;
}

void VersionScript::begin_version(std::string name) {
  current_index_ = name.empty() ? 1 : static_cast<u16>(versions_.size() + 2);
  if (name.empty()) return;
  indices_.emplace(name, current_index_);
  versions_.push_back({std::move(name), {}});
  own_patterns_.resize(versions_.size());
}

void VersionScript::add_pattern(const SymbolPattern& pattern, bool local) {
  patterns_.add(pattern, rank_of(pattern.glob, current_index_, local));
  if (current_index_ != 1) own_patterns_.back().add(pattern, local ? 1 : 0);
  if (!local && !pattern.demangled && pattern.glob.is_literal())
    (exact_global_names_ += pattern.glob.pattern()) += '\0';
}

bool VersionScript::hides(std::string_view name, u16 version) const {
  return own_patterns_[version - 2].best_rank(name) == 1U;
}

std::vector<std::string> VersionScript::exact_global_names() const {
  const std::vector<std::string_view> names = split(exact_global_names_, '\0');
  return {names.begin(), names.end() - 1};
}

void VersionScript::add_fallback_version(std::string name) {
  begin_version(std::move(name));
  fallback_ = current_index_;
}

std::optional<u16> VersionScript::index_of_version(std::string_view version) const {
  const auto found = indices_.find(version);
  return found == indices_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<u16> VersionScript::version_of(std::string_view name) const {
  const std::optional<u32> rank = patterns_.best_rank(name);
  if (!rank) return fallback_;
  const u16 version = version_in(*rank);
  return version == 1 ? fallback_.value_or(version) : version;
}

}  // namespace reweld
