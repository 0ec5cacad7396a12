#pragma once

#include <map>

#include "reweld/resolve/symbol.h"
#include "reweld/script/matcher.h"

namespace reweld {

class Program;
struct OpenInput;

// With its name and flags still to be filled in.
InputSectionInfo section_info_in(const Inputs& inputs, InputId id);

// What a layout script means for resolution: which sections it keeps and discards, and which symbols it defines.
// Without a script it matches and defines nothing.
class ScriptRules {
 public:
  explicit ScriptRules(const Options& options);

  // Null if no pattern takes the section.
  [[nodiscard]] const ScriptMatch* match(const Inputs& inputs, const OpenInput& input, u32 section) const;

  [[nodiscard]] bool discards(const Inputs& inputs, const OpenInput& input, u32 section) const;
  [[nodiscard]] bool keeps(const Inputs& inputs, const OpenInput& input, u32 section) const;
  // Whether it goes to an output section of another name.
  [[nodiscard]] bool renames(const Inputs& inputs, const OpenInput& input, u32 section) const;
  // Whether a .ctors or .dtors section ends up in .init_array or .fini_array.
  [[nodiscard]] bool joins_array(const Inputs& inputs, const OpenInput& input, u32 section) const;
  // The sections that --orphan-handling reports.
  [[nodiscard]] std::vector<std::string> describe_orphans(const Program& program) const;

  // What the linker's input says of each symbol that the script assigns or reads.
  [[nodiscard]] std::map<std::string_view, Roles> uses() const;

 private:
  const LayoutScript* script_;
  bool has_patterns_;
  Orphans orphans_;
  ScriptMatcher matcher_;
};

}  // namespace reweld
