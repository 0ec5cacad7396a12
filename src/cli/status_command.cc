#include <algorithm>
#include <array>
#include <cstdlib>
#include <ctime>

#include "reweld/base/directories.h"
#include "reweld/base/terminal.h"
#include "reweld/base/text.h"
#include "reweld/cli/commands.h"
#include "reweld/cli/recorded_outputs.h"
#include "reweld/report/history.h"
#include "reweld/report/inspect.h"
#include "reweld/state/seal.h"
#include "reweld/state/state_directory.h"
#include "reweld/watch/input_files.h"
#include "reweld/watch/output_names.h"

namespace reweld {
namespace {

constexpr size_t kLinksShown = 5;
constexpr u64 kBarWidth = 32;

struct OutputStatus {
  std::string output;
  std::string name;  // The one that the user knows.
  std::string_view condition;
  std::string detail;
  u64 output_bytes = 0;
  u64 state_bytes = 0;
  std::vector<PastLink> links;
  StateSummary summary;

  [[nodiscard]] bool is_current() const { return condition == "current"; }
};

OutputStatus examine(const std::string& output) {
  const std::optional<StateSummary> summary = inspect_state(output);
  OutputStatus status{.output = output,
                      .name = known_name_of(output),
                      .output_bytes = stamp_of(output).size,
                      .state_bytes = state_size(output),
                      .links = read_history(state_directory_of(output)),
                      .summary = summary.value_or(StateSummary{})};
  if (status.links.size() > kLinksShown) status.links.erase(status.links.begin(), status.links.end() - kLinksShown);
  const size_t temporaries = std::erase_if(status.summary.changed_inputs, is_temporary);

  auto conclude = [&](std::string_view condition, std::string detail) {
    status.condition = condition;
    status.detail = std::move(detail);
    return status;
  };
  if (!status_of(output)) return conclude("missing", "the output was deleted");
  if (!summary) return conclude("unknown", "its state cannot be used, so the next link is a full one");
  if (!summary->output_is_image) return conclude("replaced", "something else wrote the output after its last link");
  if (!status.summary.changed_inputs.empty()) {
    return conclude("stale", "changed " + first_few(status.summary.changed_inputs));
  }
  return conclude("current", temporaries == 0 ? "" : "not counting " + counted(temporaries, "temporary input"));
}

JsonObject to_json(const OutputStatus& status) {
  std::vector<JsonObject> links;
  for (const PastLink& link : status.links) links.push_back(to_json(link.report).number("time", link.time));
  std::vector<JsonObject> sections;
  for (const SectionUsage& section : status.summary.sections) {
    sections.emplace_back()
        .text("name", section.name)
        .number("used", section.used)
        .number("slack", section.slack)
        .number("holes", section.holes)
        .number("reserve", section.reserve);
  }
  return JsonObject()
      .text("output", status.output)
      .flag("current", status.is_current())
      .text("condition", status.condition)
      .texts("changed", status.summary.changed_inputs)
      .number("state_bytes", status.state_bytes)
      .objects("links", links)
      .objects("sections", sections)
      .text("name", status.name)
      .number("output_bytes", status.output_bytes);
}

std::string local_time(std::time_t time) {
  std::tm parts{};
  localtime_r(&time, &parts);
  std::array<char, 64> text{};
  std::strftime(text.data(), text.size(), "%F %T", &parts);
  return text.data();
}

struct BarPart {
  u64 SectionUsage::*bytes;
  std::string_view name;
  char symbol;
  Colour colour;
};
constexpr std::array kBarParts{BarPart{&SectionUsage::used, "used", '#', Colour::green},
                               BarPart{&SectionUsage::slack, "slack", '+', Colour::cyan},
                               BarPart{&SectionUsage::holes, "holes", 'o', Colour::red},
                               BarPart{&SectionUsage::reserve, "reserve", '.', Colour::grey}};

std::string right_aligned(std::string_view text) {
  constexpr size_t kWidth = 11;
  return concat(std::string(kWidth - std::min(kWidth - 1, text.size()), ' '), text);
}

std::string bar_of(const SectionUsage& section, const Terminal& terminal) {
  u64 total = 0;
  for (const BarPart& part : kBarParts) total += section.*part.bytes;
  std::string bar;
  u64 bytes = 0;
  u64 drawn = 0;
  for (const BarPart& part : kBarParts) {
    bytes += section.*part.bytes;
    const u64 end = (bytes * kBarWidth + total - 1) / total;
    bar += terminal.paint(part.colour, std::string(end - drawn, part.symbol));
    drawn = end;
  }
  return bar;
}

std::string section_table(const std::vector<SectionUsage>& sections, const Terminal& terminal) {
  size_t name_width = 0;
  for (const SectionUsage& section : sections) name_width = std::max(name_width, section.name.size());
  std::string table(name_width + kBarWidth + std::string_view("   []").size(), ' ');
  for (const BarPart& part : kBarParts) table += right_aligned(concat(part.symbol, ' ', part.name));
  table += '\n';
  for (const SectionUsage& section : sections) {
    if (section.used + section.slack + section.holes == 0) continue;
    table += concat("  ", escape_field(section.name), std::string(name_width - section.name.size(), ' '), " [",
                    bar_of(section, terminal), ']');
    for (const BarPart& part : kBarParts) table += right_aligned(readable_size(section.*part.bytes));
    table += '\n';
  }
  return table;
}

std::string headline(const OutputStatus& status, const Terminal& terminal) {
  return concat(escape_field(status.name), ": ",
                terminal.paint(status.is_current() ? Colour::green : Colour::yellow, status.condition),
                status.detail.empty() ? "" : concat(" (", escape_field(status.detail), ')'), ", ",
                readable_size(status.output_bytes), " and ", readable_size(status.state_bytes), " of state\n");
}

std::string details(const OutputStatus& status, const Terminal& terminal) {
  std::string text = status.name == status.output ? "" : concat("  linked as ", escape_field(status.output), '\n');
  for (const PastLink& link : status.links)
    text += concat("  ", local_time(link.time), "  ", summary_of(link.report), '\n');
  if (!status.summary.sections.empty()) text += section_table(status.summary.sections, terminal);
  return text;
}

}  // namespace

int status_command(const Arguments& arguments) {
  const std::string path = arguments.operand("PATH", ".");
  const std::vector<std::string> outputs = find_recorded_outputs(path).outputs;
  if (outputs.empty()) print_note(concat("no incremental link is recorded for ", path));
  const bool is_tree = is_directory(path);
  const bool shows_details = !is_tree || arguments.has("verbose");

  const Terminal terminal(stdout);
  u64 output_bytes = 0;
  u64 state_bytes = 0;
  for (const std::string& output : outputs) {
    const OutputStatus status = examine(output);
    output_bytes += status.output_bytes;
    state_bytes += status.state_bytes;
    if (arguments.has("json")) {
      terminal.print(to_json(status).line());
    } else {
      terminal.print(headline(status, terminal));
      if (shows_details) terminal.print(concat(details(status, terminal), is_tree ? "\n" : ""));
    }
  }
  if (is_tree && !outputs.empty() && !arguments.has("json")) {
    terminal.print(concat("total: ", readable_size(output_bytes + state_bytes), " for ",
                          counted(outputs.size(), "output"), ", of which ", readable_size(state_bytes), " is state\n"));
  }
  return EXIT_SUCCESS;
}

}  // namespace reweld
