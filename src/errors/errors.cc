// Puts problems into words: one message for each thing that the user has to fix, in link order.
#include "reweld/errors/errors.h"

#include <algorithm>

#include "hints.h"
#include "reweld/options/error_script.h"

namespace reweld {
namespace {

constexpr size_t kShownPlaces = 3;
// Each search for a hint visits every symbol.
constexpr size_t kMaxHints = 20;

std::string and_more(size_t total, size_t shown, std::string_view what) {
  return total == shown ? ""
                        : concat("\n>>> ", what, ' ', total - shown, total - shown == 1 ? " more time" : " more times");
}

std::string signed_hex(i64 value) { return value < 0 ? "-" + hex(-static_cast<u64>(value)) : hex(value); }

std::string_view remedy_for_overflow(Field field) {
  if (field == Field::low15_by8) return "the GOT is too large for code compiled with -fpic; use -fPIC";
  if (field == Field::page21) return "a program this large needs -mcmodel=large";
  return size_of(field) == 4 && !is_in_instruction(field)
             ? "a program this large needs -mcmodel=medium or -mcmodel=large"
             : "";
}

class Wording {
 public:
  Wording(const Program& program, Diagnostics& diagnostics)
      : program_(program), diagnostics_(diagnostics), places_(program) {}

  void report(Problems& problems) {
    std::ranges::sort(problems.duplicates);
    for (const SymbolId id : problems.duplicates) add([&] { return duplicate(id); });
    for (const Group& group : grouped(problems.relocations)) add([&] { return relocation_message(group); });

    std::map<SymbolId, std::string> users;
    std::ranges::sort(problems.library_references, {}, [&](auto& one) { return program_.inputs[one.library].order; });
    for (const LibraryReference& reference : problems.library_references) {
      users[reference.symbol] += concat("\n>>> referenced by ", program_.inputs.name_of(reference.library));
    }
    for (const auto& entry : users) add([&] { return undefined(entry.first, entry.second); });
    for (const std::string& text : problems.others) diagnostics_.error(text);
  }

 private:
  using Group = std::vector<const RelocationProblem*>;

  // Errors past the limit are only counted.
  template <class Word>
  void add(Word word) {
    const size_t limit = program_.options.error_limit;
    diagnostics_.error(limit == 0 || count_ < limit ? word() : "");
    count_++;
  }

  [[nodiscard]] const OpenInput& input_of(const RelocationProblem& problem) const {
    return *program_.find_open(problem.input);
  }
  [[nodiscard]] SymbolId symbol_of(const RelocationProblem& problem) const {
    const OpenInput& input = input_of(problem);
    return input.uses[input.use_of(problem.relocation.symbol)].symbol;
  }
  [[nodiscard]] std::string name_of(SymbolId id) const { return program_.readable(program_.symbols.name(id)); }

  // One fix cures a whole group: a definition for a symbol, or another way of compiling a file.
  std::vector<Group> grouped(std::vector<RelocationProblem>& problems) const {
    std::ranges::sort(problems, {}, [&](const RelocationProblem& problem) {
      return std::tuple(program_.inputs[problem.input].order, problem.section, u64{problem.relocation.offset},
                        problem.fault);
    });
    std::vector<Group> groups;
    std::map<std::tuple<RelocationFault, InputId, size_t>, size_t> positions;
    for (const RelocationProblem& problem : problems) {
      std::tuple key(problem.fault, problem.input, size_t{problem.relocation.symbol});
      switch (problem.fault) {
        case RelocationFault::undefined: key = {problem.fault, InputId::none, index_of(symbol_of(problem))}; break;
        case RelocationFault::malformed:
        case RelocationFault::needs_pic:
        case RelocationFault::text_relocation: std::get<2>(key) = 0; break;
        case RelocationFault::unknown_type: std::get<2>(key) = problem.relocation.type; break;
        default: break;
      }
      const auto [position, is_new] = positions.try_emplace(key, groups.size());
      (is_new ? groups.emplace_back() : groups[position->second]).push_back(&problem);
    }
    return groups;
  }

  std::string duplicate(SymbolId id) {
    constexpr size_t kShownDefinitions = 8;
    std::map<u32, InputId> definers;
    program_.symbols.for_each_xref(id, [&](const Xref& xref) {
      if (!xref.roles.has(Role::strong) || xref.roles.has(Role::discarded) || !program_.is_loaded(xref)) return;
      definers[program_.inputs[xref.input].order] = xref.input;
    });
    std::string text = concat("duplicate symbol: ", name_of(id));
    size_t shown = 0;
    for (auto next = definers.begin(); next != definers.end() && shown < kShownDefinitions; ++next, shown++) {
      text += concat("\n>>> defined ", places_.of_definition(next->second, id));
    }
    return text + and_more(definers.size(), shown, "defined");
  }

  std::string references(const Group& group) {
    std::vector<std::string> lines;
    size_t covered = 0;
    for (; covered < group.size(); covered++) {
      const RelocationProblem& problem = *group[covered];
      std::string line = places_.of_reference(problem.input, {problem.section, problem.relocation.offset});
      if (std::ranges::find(lines, line) != lines.end()) continue;
      if (lines.size() == kShownPlaces) break;
      lines.push_back(std::move(line));
    }
    std::string text;
    for (const std::string& line : lines) text += concat("\n>>> referenced by ", line);
    return text + and_more(group.size(), covered, "referenced");
  }

  std::string undefined(SymbolId id, const std::string& references) {
    std::string text =
        concat("undefined symbol: ", name_of(id), references,
               run_error_script(program_.options, "undefined-symbol", std::string(program_.symbols.name(id))));
    if (count_ >= kMaxHints) return text;
    const std::string loss = program_.explain_loss ? program_.explain_loss(id) : "";
    return concat(text, loss.empty() ? "" : "\n>>> ", loss, explain_undefined(program_, places_, id));
  }

  std::string relocation_message(const Group& group) {
    const RelocationProblem& problem = *group.front();
    if (problem.fault == RelocationFault::undefined) return undefined(symbol_of(problem), references(group));
    const ObjectFile& object = *input_of(problem).object;
    std::string text = concat(object.name(), ": relocation ", program_.arch.relocation_name(problem.relocation.type));
    if (problem.fault == RelocationFault::malformed) {
      return concat(text, " at ", object.section_name(problem.section), '+', hex(problem.relocation.offset),
                    " lies outside the section, or names a symbol that does not exist");
    }
    if (problem.relocation.symbol != 0 && problem.relocation.symbol < object.symbols().size()) {
      text += concat(" against ", program_.readable(object.display_name(problem.relocation.symbol)));
    }
    const auto [complaint, remedy] = complaint_and_remedy(problem);
    return concat(text, ' ', complaint, references(group), target_of(problem), remedy.empty() ? "" : "\n>>> ", remedy);
  }

  std::string target_of(const RelocationProblem& problem) {
    const OpenInput& input = input_of(problem);
    const u32 index = problem.relocation.symbol;
    if (index >= input.object->symbols().size() || input.use_of(index) == kNoUse) return "";
    const SymbolId id = symbol_of(problem);
    const InputId winner = program_.symbols[id].winner;
    if (winner == InputId::none) return "";
    return concat("\n>>> ", name_of(id), " is defined ", places_.of_definition(winner, id));
  }

  [[nodiscard]] std::pair<std::string, std::string> complaint_and_remedy(const RelocationProblem& problem) const {
    const Options& options = program_.options;
    const std::string recompile = concat("recompile ", program_.inputs.name_of(problem.input), " with -fPIC");
    switch (problem.fault) {
      case RelocationFault::unexpected_code: return {"is not on the instructions that the ABI prescribes for it", ""};
      case RelocationFault::discarded:
        return {"leads into a section that is not in the output",
                "a script discards that section, or its COMDAT group gave way to another file's"};
      case RelocationFault::needs_pic:
        if (!options.is_position_independent()) return {"cannot reach into a shared library", recompile};
        if (options.is_shared_library()) return {"cannot be used in a shared library", recompile};
        return {"cannot be used in a position-independent executable", recompile + ", or link with -no-pie"};
      case RelocationFault::thread_local_mismatch:
        return {"disagrees with the definition on whether the symbol is thread-local",
                "make the declaration and the definition agree"};
      case RelocationFault::cannot_copy:
        return {options.copy_relocations ? "needs a copy of a library's data, which the library has made protected"
                                         : "needs a copy of a library's data, which -z nocopyreloc forbids",
                recompile};
      case RelocationFault::protected_function:
        return {"would give a second address to a function that its library has made protected", recompile};
      case RelocationFault::text_relocation:
        return {"would change a read-only section at load time, which -z text forbids", recompile};
      case RelocationFault::overflow: return overflow(problem);
      default: return {concat("is not supported here for ", program_.arch.name), ""};
    }
  }

  static std::pair<std::string, std::string> overflow(const RelocationProblem& problem) {
    const FieldRange range = range_of(problem.field);
    const auto value = static_cast<i64>(problem.value);
    if (range.holds(problem.value)) {
      return {concat("is misaligned: ", signed_hex(value), " is not a multiple of ", step_of(problem.field)),
              "give the symbol the alignment that its users expect"};
    }
    const u64 excess = value > range.highest ? problem.value - range.highest : range.lowest - problem.value;
    return {concat("is out of range: ", signed_hex(value), " is not within ", signed_hex(range.lowest), " to ",
                   signed_hex(range.highest), ", and misses by ", hex(excess)),
            std::string(remedy_for_overflow(problem.field))};
  }

  const Program& program_;
  Diagnostics& diagnostics_;
  Places places_;
  size_t count_ = 0;
};

}  // namespace

void stop_if_any(Problems& problems, const Program& program, Diagnostics& diagnostics) {
  if (problems.empty()) return;
  if (program.previous != nullptr) give_up("the patch met an error that a full link does not have");
  Wording(program, diagnostics).report(problems);
  throw ErrorsReported{};
}

}  // namespace reweld
