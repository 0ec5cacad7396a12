#pragma once

#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "reweld/script/expression.h"
#include "reweld/script/glob.h"

// What linker scripts say about addresses. Each `where` is "file:line", for messages.
namespace reweld {

struct ScriptAssignment {
  std::string name;  // "." for the location counter. Empty for an ASSERT, which is evaluated and assigned to nothing.
  Expression value;
  bool provide = false;
  bool hidden = false;
  std::string where;
  std::string default_version;  // From `"name@@VERSION" = ...`.

  [[nodiscard]] bool assigns_symbol() const { return !name.empty() && name != "."; }
};

enum class SortKey : u8 { unspecified, none, name, alignment, init_priority };

// `file`, `archive:member`, `archive:` for all its members, or `:file` for one that is in no archive.
struct FilePattern {
  std::optional<Glob> archive;
  Glob file;

  // `archive_path` is empty for a file that is no member.
  [[nodiscard]] bool matches(std::string_view archive_path, std::string_view name) const;
};

struct SectionPattern {
  Glob name;
  std::vector<FilePattern> excluded_files;
  SortKey first_key = SortKey::unspecified;
  SortKey second_key = SortKey::unspecified;
  bool reversed = false;
};

// As `KEEP(*crt1.o(.text .text.*))`.
struct InputSectionRule {
  FilePattern files;
  std::vector<FilePattern> excluded_files;
  std::vector<SectionPattern> sections;
  u64 required_flags = 0;
  u64 forbidden_flags = 0;
  bool sort_files = false;
  bool reverse_files = false;
  bool keep = false;
};

// BYTE, SHORT, LONG or QUAD.
struct ScriptData {
  u8 size = 0;
  Expression value;
  std::string where;
};

// A plain hexadecimal number gives `bytes`, of any length. Any other expression gives four bytes, the highest first.
struct ScriptFill {
  std::string bytes;
  Expression value;
  std::string where;
};

using SectionCommand = std::variant<ScriptAssignment, InputSectionRule, ScriptData, ScriptFill>;

struct OutputSectionRule {
  enum class Type : u8 { from_inputs, no_load, not_allocated, read_only };
  enum class Constraint : u8 { none, only_if_read_only, only_if_writable };

  std::string name;
  Type type = Type::from_inputs;
  std::optional<u32> elf_type;
  Constraint constraint = Constraint::none;
  std::optional<Expression> address;
  std::optional<Expression> load_address;
  std::optional<Expression> alignment;
  std::optional<Expression> input_alignment;
  bool align_with_input = false;
  bool overlays_previous = false;  // In an OVERLAY: it runs at the same address as the section before it.
  std::vector<SectionCommand> commands;
  std::string region;
  std::string load_region;
  std::vector<std::string> segments;
  std::optional<ScriptFill> fill;
  std::string where;

  [[nodiscard]] bool discards() const { return name == "/DISCARD/"; }
};

using LayoutCommand = std::variant<ScriptAssignment, OutputSectionRule>;

struct MemoryRegion {
  std::vector<std::string> names;  // Its own, then its aliases.
  std::string attributes;          // In lower case, as "rx" or "!w".
  Expression origin;
  Expression length;
  std::string where;
};

// One entry of PHDRS.
struct SegmentRule {
  std::string name;
  u32 type = 0;
  bool has_file_header = false;
  bool has_program_headers = false;
  std::optional<Expression> load_address;
  std::optional<Expression> flags;
  std::string where;
};

// Commands that INSERT moves into the layout that would apply without them.
struct Insertion {
  std::vector<LayoutCommand> commands;
  std::string anchor;
  bool after = false;
  std::string where;
};

// NOCROSSREFS: no reference may lead from one of these output sections to another.
struct ReferenceBan {
  std::vector<std::string> sections;
  bool only_to_first = false;
  std::string where;
};

struct LayoutScript {
  std::vector<LayoutCommand> commands;  // In order, from inside and outside SECTIONS.
  std::vector<Insertion> insertions;
  std::vector<MemoryRegion> regions;
  std::optional<std::vector<SegmentRule>> segments;
  std::vector<ReferenceBan> bans;
  bool replaces_default_layout = false;  // -T gave SECTIONS without INSERT.

  // It only gives symbols a constant, or another symbol plus constants, and none builds on or replaces another. A patch
  // can evaluate that without opening any input.
  [[nodiscard]] bool only_assigns() const;
  // It uses SUBALIGN, so an input section may get less alignment than it asks for.
  [[nodiscard]] bool overrides_alignments() const;

  // These three take the insertions first, as matching does.
  [[nodiscard]] std::vector<const OutputSectionRule*> output_sections() const;
  // `inside` tells those in an output section.
  void for_each_symbol_assignment(const std::function<void(const ScriptAssignment&, bool inside)>& visit) const;
  void for_each_expression(const std::function<void(const Expression&)>& visit) const;
};

}  // namespace reweld
