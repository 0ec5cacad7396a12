#include "reweld/options/symbol_patterns.h"

#include <algorithm>

#include "reweld/base/demangle.h"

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

void SymbolPatterns::add(const SymbolPattern& pattern, u32 rank) {
  Spelling& spelling = spellings_[pattern.demangled ? 1 : 0];
  if (pattern.glob.is_literal()) {
    u32& known = spelling.exact.try_emplace(pattern.glob.pattern(), rank).first->second;
    known = std::min(known, rank);
  } else {
    spelling.globs.emplace_back(pattern.glob, rank);
  }
}

void SymbolPatterns::Spelling::improve(std::string_view name, std::optional<u32>& best) const {
  const auto is_better = [&](u32 rank) { return !best || rank < *best; };
  if (const auto found = exact.find(name); found != exact.end() && is_better(found->second)) best = found->second;
  for (const auto& [glob, rank] : globs) {
    if (is_better(rank) && glob.matches(name)) best = rank;
  }
}

std::optional<u32> SymbolPatterns::best_rank(std::string_view name) const {
  std::optional<u32> best;
  if (!spellings_[0].empty()) spellings_[0].improve(name, best);
  if (!spellings_[1].empty()) spellings_[1].improve(demangle(name), best);
  return best;
}

void VersionScript::begin_version(std::string name) {
  current_index_ = name.empty() ? 1 : static_cast<u16>(versions_.size() + 2);
  if (!name.empty()) versions_.push_back({std::move(name), {}});
}

void VersionScript::add_pattern(const SymbolPattern& pattern, bool local) {
  patterns_.add(pattern, rank_of(pattern.glob, current_index_, local));
  if (!local && !pattern.demangled && pattern.glob.is_literal()) exact_global_names_.push_back(pattern.glob.pattern());
}

void VersionScript::add_fallback_version(std::string name) {
  begin_version(std::move(name));
  fallback_ = current_index_;
}

bool VersionScript::defines(std::string_view version) const {
  return std::any_of(versions_.rbegin(), versions_.rend(), [&](const auto& known) { return known.name == version; });
}

std::optional<u16> VersionScript::version_of(std::string_view name) const {
  const std::optional<u32> rank = patterns_.best_rank(name);
  if (!rank) return fallback_;
  const u16 version = version_in(*rank);
  return version == 1 ? fallback_.value_or(version) : version;
}

}  // namespace reweld
