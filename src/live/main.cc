// reweld-live, which `reweld live` and `reweld watch --live` become. It is an executable of its own so that the linker
// need not load libdw and Zydis. docs/live.md explains how an update works; start reading at updater.cc.
#include <poll.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "command.h"
#include "reweld/base/json.h"
#include "reweld/base/terminal.h"
#include "reweld/base/text.h"
#include "reweld/handover/live_settings.h"
#include "reweld/report/report.h"
#include "updater.h"

namespace reweld {
namespace {

double milliseconds_in(std::chrono::steady_clock::duration time) {
  return std::chrono::duration<double, std::milli>(time).count();
}

void tell_of(const UpdateReport& report, bool has_restarted) {
  const double milliseconds = milliseconds_in(std::chrono::steady_clock::now() - report.start);
  const std::vector functions(report.functions.begin(), report.functions.end());
  const std::vector still_running(report.still_running.begin(), report.still_running.end());
  const bool is_live = report.reason.empty();
  std::string text = concat(file_name_of(report.output), ": ");
  if (is_live) {
    text += concat("live in ", fixed_point(milliseconds, 1), " ms");
    if (!functions.empty()) text += "; changed " + first_few(functions);
    if (!still_running.empty()) text += "; still running the old " + first_few(still_running);
  } else {
    text += concat(has_restarted ? "restarted: " : "needs a restart: ", report.reason);
  }
  print_note(escape_field(text));
  append_to_report_file(JsonObject()
                            .text("output", report.output)
                            .text("mode", is_live ? "live" : (has_restarted ? "restarted" : "needs-restart"))
                            .text("reason", report.reason)
                            .texts("functions", functions)
                            .texts("still_running", still_running)
                            .decimal("ms", milliseconds)
                            .decimal("paused_ms", milliseconds_in(report.paused)));
}

int supervise(const LiveSettings& settings) {
  const Mailbox mailbox;
  Updater updater(settings.linker, mailbox.directory());
  Command command(settings.command);
  while (true) {
    if (const std::optional<int> status = command.attend()) return *status;
    std::array<pollfd, 2> sources{{{command.descriptor(), POLLIN, 0}, {mailbox.descriptor(), POLLIN, 0}}};
    poll(sources.data(), sources.size(), -1);
    if (sources[1].revents == 0) continue;
    const std::vector<UpdateReport> reports = updater.handle(mailbox);
    const bool restarts = settings.restarts && std::ranges::any_of(reports, [](const UpdateReport& report) {
                            return !report.reason.empty();
                          });
    if (restarts) {
      command.restart(settings.stop_signal, settings.stop_grace);
      updater.forget_refusals();
    }
    for (const UpdateReport& report : reports) tell_of(report, restarts);
  }
}

}  // namespace
}  // namespace reweld

int main(int argc, char** argv) try {
  reweld::end_like(reweld::supervise(reweld::LiveSettings::from_words({argv, argv + argc})));
} catch (const std::exception& error) {
  reweld::print_error(error.what());
  return EXIT_FAILURE;
}
