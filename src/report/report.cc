#include "reweld/report/report.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>

#include "reweld/base/error.h"
#include "reweld/base/files.h"
#include "reweld/base/terminal.h"
#include "reweld/base/text.h"
#include "reweld/report/history.h"

namespace reweld {
namespace {

std::string_view name_of(LinkMode mode) {
  constexpr std::array<std::string_view, 4> kNames{"full", "patched", "unchanged", "one-shot"};
  return kNames[index_of(mode)];
}

bool explanation_is_wanted() {
  const std::string_view value = environment_variable("REWELD_EXPLAIN");
  return !value.empty() && value != "0";
}

}  // namespace

JsonObject to_json(const LinkReport& report) {
  return JsonObject()
      .text("output", report.output)
      .text("mode", name_of(report.mode))
      .text("reason", report.reason)
      .decimal("ms", report.milliseconds)
      .number("inputs_read", report.inputs_read)
      .number("bytes_written", report.bytes_written)
      .number("bytes_loaded", report.bytes_loaded)
      .number("bytes_changed", report.bytes_changed)
      .texts("changed", report.changed)
      .text("restarted", report.restarted);
}

std::string summary_of(const LinkReport& report) {
  std::string text = concat(name_of(report.mode), " in ", fixed_point(report.milliseconds, 1), " ms");
  if (!report.reason.empty()) text += ": " + report.reason;
  if (!report.changed.empty()) text += "; changed " + first_few(report.changed);
  if (!report.restarted.empty()) text += "; started again because " + report.restarted;
  return escape_field(text);
}

// What it tells of has already happened, so failing to tell must not fail that.
void append_to_report_file(const JsonObject& report) {
  try {
    // One write to a file opened for appending keeps the lines of parallel links apart.
    if (const std::string path(environment_variable("REWELD_REPORT")); !path.empty()) {
      File(path, O_WRONLY | O_CREAT | O_APPEND).write(as_bytes(report.line()));
    }
  } catch (const Error& error) {
    print_note(concat("warning: the link was not reported: ", error.what()));
  }
}

void deliver_report(const LinkReport& report, bool explain, const std::string& state_directory) {
  if (explain || explanation_is_wanted()) {
    print_note(concat(report.output, ": ", summary_of(report), " (", counted(report.inputs_read, "input"), " read, ",
                      readable_size(report.bytes_written), " written)"));
  }
  append_to_report_file(to_json(report));
  try {
    if (!state_directory.empty()) add_to_history(state_directory, report);
  } catch (const Error&) {
    // If it is another user's, the next link starts a new one.
    unlink(concat(state_directory, '/', kHistoryFileName).c_str());
  }
}

}  // namespace reweld
