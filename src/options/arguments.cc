// GNU ld lets a long option begin with one dash and be abbreviated, so `-eh` could be `--eh-frame-hdr` or `-e h`.
// A long option wins, unless the word begins with -l or -o.

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>

#include "command_state.h"
#include "reweld/base/error.h"
#include "reweld/base/text.h"
#include "reweld/script/text_file.h"

namespace reweld {
namespace {

std::string_view without_dashes(std::string_view word) {
  return word.substr(word.starts_with("--") ? 2 : word.starts_with('-') ? 1 : 0);
}

size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : from) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i < row.size(); ++i) {
      diagonal = std::exchange(row[i], std::min({row[i] + 1, row[i - 1] + 1, diagonal + (c == to[i - 1] ? 0 : 1)}));
    }
  }
  return row.back();
}

struct Name {
  std::string_view bare;
  std::string_view spelling;
  const OptionSpec* option;
  bool may_be_abbreviated;
};

// Sorted, so that the names which share a beginning are neighbours.
class NameIndex {
 public:
  void add(const OptionSpec& option, bool may_be_abbreviated) {
    for (const std::string_view spelling : split(option.names, ' ')) {
      (spelling.ends_with('*') ? families_ : names_)
          .push_back({without_dashes(spelling), spelling, &option, may_be_abbreviated});
    }
  }

  void sort() { std::ranges::sort(names_, {}, &Name::bare); }

  [[nodiscard]] const OptionSpec* find(std::string_view bare) const {
    const auto found = first_from(bare);
    return found != names_.end() && found->bare == bare ? found->option : nullptr;
  }

  [[nodiscard]] const OptionSpec* find_family(std::string_view bare) const {
    for (const Name& family : families_) {
      if (bare.starts_with(family.bare.substr(0, family.bare.size() - 1))) return family.option;
    }
    return nullptr;
  }

  // One name for each option that `beginning` could abbreviate.
  [[nodiscard]] std::vector<Name> completions(std::string_view beginning) const {
    std::vector<Name> found;
    for (auto name = first_from(beginning); name != names_.end() && name->bare.starts_with(beginning); ++name) {
      const auto is_same = [&](const Name& other) { return other.option == name->option; };
      if (name->may_be_abbreviated && std::none_of(found.begin(), found.end(), is_same)) found.push_back(*name);
    }
    return found;
  }

  [[nodiscard]] std::string suggestion(std::string_view bare, std::string_view prefix = "") const {
    constexpr size_t kMostEdits = 3;
    size_t fewest = std::min(kMostEdits, bare.size() / 3) + 1;
    size_t length = 0;
    std::string text;
    for (const Name& name : names_) {
      if (name.option->role == OptionRole::refused || bare.size() > name.bare.size() + kMostEdits) continue;
      // A letter is more often left out than added, so of two that are as near, the longer counts.
      const size_t edits = edit_distance(bare, name.bare);
      if (edits < fewest || (edits == fewest && !text.empty() && name.bare.size() > length)) {
        fewest = edits;
        length = name.bare.size();
        text = concat("\n>>> did you mean ", prefix, name.spelling, '?');
      }
    }
    return text;
  }

 private:
  [[nodiscard]] std::vector<Name>::const_iterator first_from(std::string_view bare) const {
    return std::ranges::lower_bound(names_, bare, {}, &Name::bare);
  }

  std::vector<Name> names_;
  std::vector<Name> families_;
};

struct Setting {
  std::string_view name;
  std::optional<std::string_view> value;
};

Setting split_setting(std::string_view text) {
  const size_t equals = text.find('=');
  if (equals == std::string_view::npos) return {text, std::nullopt};
  return {text.substr(0, equals), text.substr(equals + 1)};
}

class Recogniser {
 public:
  Recogniser(std::span<const std::string> words, Diagnostics& diagnostics) : words_(words), diagnostics_(diagnostics) {
    for (const OptionGroup& group : option_groups()) {
      NameIndex& index = group.syntax == OptionGroup::Syntax::keyword ? keywords_ : options_;
      for (const OptionSpec& option : group.options) index.add(option, group.syntax == OptionGroup::Syntax::gnu);
    }
    options_.sort();
    keywords_.sort();
    arguments_.reserve(words.size());
  }

  std::vector<Argument> run() {
    while (!words_.empty()) {
      const std::string* const first = words_.data();
      const size_t known = arguments_.size();
      const std::string_view word = take_word();
      if (word.size() < 2 || word.front() != '-') {
        arguments_.push_back({nullptr, word});
      } else if (word.starts_with("-z")) {
        add_keyword(word.size() > 2 ? word.substr(2) : take_value(word));
      } else if (word != "--" && !try_long_option(word) && !try_short_options(word)) {
        refuse_unknown(word);
      }
      if (arguments_.size() > known) arguments_.back().words = {first, words_.data()};
      // As in GNU ld, whatever follows --help or --version is not looked at.
      const OptionSpec* last = arguments_.empty() ? nullptr : arguments_.back().option;
      if (last != nullptr && last->role == OptionRole::query) return {arguments_.back()};
    }
    return std::move(arguments_);
  }

 private:
  std::string_view take_word() { return std::exchange(words_, words_.subspan(1)).front(); }

  std::string_view take_value(std::string_view word) {
    if (words_.empty()) fail(word, " needs a value");
    return take_word();
  }

  [[nodiscard]] bool number_follows() const {
    return !words_.empty() && !words_[0].empty() && std::all_of(words_[0].begin(), words_[0].end(), is_digit);
  }

  void add(const OptionSpec& option, std::string_view word, std::optional<std::string_view> value) {
    if (option.role == OptionRole::refused) fail(word, " is not supported\n>>> ", option.help);
    if (value && !option.may_take_value()) fail(split_setting(word).name, " takes no value");
    if (!value && (option.needs_value() || (option.value == "[=N]" && number_follows()))) value = take_value(word);
    if (option.role != OptionRole::ignored) arguments_.push_back({&option, value.value_or("")});
  }

  bool try_long_option(std::string_view word) {
    const auto [name, value] = split_setting(without_dashes(word));
    const bool one_dash = !word.starts_with("--");
    if (name.empty() || (one_dash && (name.size() == 1 || name.front() == 'l' || name.front() == 'o'))) return false;
    const OptionSpec* option = name.size() > 1 ? options_.find(name) : nullptr;
    if (option == nullptr) {
      if (const OptionSpec* family = options_.find_family(name)) {
        add(*family, word, std::nullopt);
        if (family->apply != nullptr) arguments_.back().value = word;
        return true;
      }
      const std::vector<Name> completions = options_.completions(name);
      if (completions.size() != 1) return false;
      option = completions.front().option;
    }
    add(*option, word, value);
    return true;
  }

  // `-lm`, or flags run together like `-sx`. A value is joined only to a first letter, or else the misspelt
  // `-shard` would mean `-s -h ard`.
  bool try_short_options(std::string_view word) {
    const std::string_view letters = word.substr(1);
    const OptionSpec* first = options_.find(letters.substr(0, 1));
    if (first != nullptr && first->needs_value() && letters.size() > 1) {
      if (first->role == OptionRole::refused) return false;  // More likely a misspelt long option.
      add(*first, word, letters.substr(1));
      return true;
    }
    for (size_t i = 0; i < letters.size(); ++i) {
      const OptionSpec* option = options_.find(letters.substr(i, 1));
      if (option == nullptr || (option->needs_value() && i + 1 < letters.size())) return false;
    }
    for (size_t i = 0; i < letters.size(); ++i) add(*options_.find(letters.substr(i, 1)), word, std::nullopt);
    return true;
  }

  // An unknown keyword is only a warning in GNU ld and lld, and builds rely on that.
  void add_keyword(std::string_view text) {
    const auto [name, value] = split_setting(text);
    const OptionSpec* option = keywords_.find(name);
    if (option == nullptr) {
      diagnostics_.warn(concat("unknown keyword -z ", text, " is ignored", keywords_.suggestion(name, "-z ")));
      return;
    }
    if (option->needs_value() && !value) fail("-z ", name, " needs a value, as in -z ", name, '=', option->value);
    add(*option, concat("-z ", text), value);
  }

  [[noreturn]] void refuse_unknown(std::string_view word) const {
    const std::string_view name = split_setting(without_dashes(word)).name;
    if (word.starts_with("-Wl,"))
      fail("unknown option ", word, "\n>>> -Wl, is for the compiler; pass only what follows it");
    const std::vector<Name> completions = options_.completions(name);
    if (name.empty() || completions.size() < 2) fail("unknown option ", word, options_.suggestion(name));
    std::string spellings;
    for (const Name& completion : completions) spellings += concat(' ', completion.spelling);
    fail("ambiguous option ", word, "\n>>> it could be:", spellings);
  }

  std::span<const std::string> words_;
  Diagnostics& diagnostics_;
  NameIndex options_;
  NameIndex keywords_;
  std::vector<Argument> arguments_;
};

}  // namespace

std::vector<Argument> recognise_arguments(std::span<const std::string> words, Diagnostics& diagnostics) {
  return Recogniser(words, diagnostics).run();
}

}  // namespace reweld
