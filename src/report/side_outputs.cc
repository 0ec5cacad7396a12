#include "reweld/report/side_outputs.h"

#include <fcntl.h>

#include <set>

#include "reweld/base/terminal.h"
#include "reweld/report/explanations.h"

namespace reweld {
namespace {

std::string escaped_for_make(std::string_view path) {
  std::string text;
  size_t backslashes = 0;
  for (const char letter : path) {
    if (letter == '\n') fail("--dependency-file: make cannot express a path with a line break: ", path);
    // Backslashes stand for themselves unless they come before a character that one would escape.
    if (std::string_view(" \t#:|").find(letter) != std::string_view::npos) text.append(backslashes + 1, '\\');
    if (letter == ';') text.append(3 * backslashes + 3, '\\');  // It is looked for twice.
    if (letter == '$') text += '$';
    text += letter;
    backslashes = letter == '\\' ? backslashes + 1 : 0;
  }
  return text;
}

std::string_view verb_for(Roles roles, bool loaded) {
  if (!roles.has_any(kDefinitions)) return "reference to";
  if (roles.has(Role::shared)) return "shared definition of";
  if (!loaded) return "lazy definition of";
  return roles.has(Role::common) ? "common definition of" : "definition of";
}

void print_instruction_levels(const Program& program) {
  const Explanations& asked = program.options.explanations;
  if (program.arch.instruction_levels == nullptr || !(asked.needed_instructions || asked.used_instructions)) return;
  std::string text;
  for (const InputId id : program.inputs.in_order()) {
    for (const bool needed : {true, false}) {
      if (!program.inputs[id].loaded || !(needed ? asked.needed_instructions : asked.used_instructions)) continue;
      const std::string levels = program.arch.instruction_levels(program.inputs[id].demands.properties, needed);
      if (!levels.empty()) text += concat(program.inputs.name_of(id), ": ", levels, '\n');
    }
  }
  Terminal(stderr).print(text);
}

}  // namespace

void write_dependency_file(const Options& options, const Catalog& catalog) {
  if (options.dependency_file.empty()) return;
  std::string rule = escaped_for_make(options.output) + ":";
  std::string empty_rules;  // With them, make does not stop when an input is deleted.
  std::set<std::string_view> seen;
  auto add = [&](const std::string& path) {
    if (!seen.insert(path).second) return;
    rule += " \\\n  " + escaped_for_make(path);
    // Make would take the line for an assignment, a recipe or a pattern, however it is escaped.
    if (path.find_first_of("=;|%") == std::string::npos) empty_rules += concat('\n', escaped_for_make(path), ":\n");
  };
  for (const InputFile& file : catalog.files) {
    if (file.stamp != FileStamp{}) add(file.path);  // What the compiler made during LTO is no file.
  }
  for (const std::string& path : catalog.listings) add(path);
  for (const std::string& path : options.files_read) add(path);
  write_file(options.dependency_file, concat(rule, '\n', empty_rules));
}

void print_traces(const Program& program) {
  print_instruction_levels(program);
  std::set<SymbolId> traced;
  for (const std::string& name : program.options.traced_symbols) {
    if (const std::optional<SymbolId> id = program.symbols.find(name)) traced.insert(*id);
  }
  if (traced.empty() && !program.options.trace_inputs) return;
  std::string text;
  for (const InputId id : program.inputs.in_order()) {
    if (id == InputId::linker) continue;
    const bool loaded = program.inputs[id].loaded;
    if (program.options.trace_inputs && loaded) text += concat(program.inputs.name_of(id), '\n');
    for (const Use& use : program.uses_of(id)) {
      const bool refers = loaded && use.roles.has_any({Role::strong_reference, Role::weak_reference});
      if (!traced.contains(use.symbol) || !(refers || use.roles.has_any(kDefinitions))) continue;
      text += concat(program.inputs.name_of(id), ": ", verb_for(use.roles, loaded), ' ',
                     program.readable(program.symbols.name(use.symbol)), '\n');
    }
  }
  Terminal(stdout).print(text);
}

void check_late_files_can_be_written(const Options& options) {
  for (const std::string& path : {map_path(options), options.time_trace_file}) {
    if (path.empty() || path == "-") continue;
    // The reader of a named pipe would take the trial for the whole file, and leave.
    const std::optional<FileStatus> status = status_of(path);
    if (!status || status->regular || status->directory) std::ignore = File(path, O_WRONLY | O_CREAT);
  }
}

void print_memory_usage(const Layout& layout) {
  if (!layout.scripted.memory_usage.empty()) Terminal(stdout).print(layout.scripted.memory_usage);
}

void note_collected_sections(const Program& program, Diagnostics& diagnostics) {
  if (!program.options.print_gc_sections) return;
  const std::string& path = program.options.explanations.collected_sections_file;
  std::string listed;
  for (const OpenInput* input : program.rendered()) {
    for (u32 i = 1; i < input->states.size(); i++) {
      if (input->states[i] != SectionState::dead || input->object->sections()[i].size == 0) continue;
      const std::string line = concat("removing unused section '", input->object->section_name(i), "' in file '",
                                      input->object->name(), "'");
      if (path.empty()) {
        diagnostics.note(line);
      } else {
        listed += line + '\n';
      }
    }
  }
  if (!path.empty()) write_explanation(path, listed);
}

}  // namespace reweld
