#include "reweld/watch/watch_log.h"

#include <unistd.h>

#include <array>
#include <utility>

#include "reweld/base/directories.h"
#include "reweld/base/error.h"
#include "reweld/base/text.h"

namespace reweld {
namespace {

// Has the keys that a reader may expect of every line.
JsonObject other_event(std::string_view event, const std::string& output, std::string_view reason) {
  return JsonObject().text("output", output).text("mode", event).text("reason", reason);
}

}  // namespace

std::string WatchLog::name_for(const std::string& path) const { return path_seen_from(directory_, path); }

void WatchLog::print(Colour colour, const std::string& output, const std::string& text) {
  const std::string line = concat(terminal_.paint(colour, escape_field(name_for(output))), ": ", text);
  if (!held_) return terminal_.print(line);
  *held_ += line;
}

void WatchLog::release_lines() { terminal_.print(std::exchange(held_, std::nullopt).value_or("")); }

void WatchLog::linked(const std::string& output, LinkReport report, const std::string& messages) {
  constexpr std::array kColourOfMode{Colour::yellow, Colour::green, Colour::grey, Colour::yellow};
  report.output = name_for(output);
  if (json_) return terminal_.print(to_json(report).text("messages", messages).line());
  print(kColourOfMode[index_of(report.mode)], output, concat(summary_of(report), '\n', messages));
}

void WatchLog::failed(const std::string& output, const std::string& messages) {
  if (!json_) return print(Colour::red, output, "failed\n" + messages);
  const std::string_view first_line = split(messages, '\n').front();
  terminal_.print(other_event("failed", name_for(output), first_line).text("messages", messages).line());
}

void WatchLog::unwatchable(const std::string& output, const std::string& reason) {
  if (json_) return terminal_.print(other_event("unwatchable", name_for(output), reason).line());
  if (std::exchange(mentions_unwatchable_, false))
    print(Colour::yellow, output, concat("unwatchable: ", escape_field(reason), '\n'));
}

void WatchLog::clear_screen() const {
  constexpr std::string_view kHomeAndErase = "\033[H\033[2J\033[3J";  // The screen, and the lines above it.
  std::FILE* const stream = json_ ? stderr : stdout;
  if (isatty(fileno(stream)) != 0) Terminal(stream).print(kHomeAndErase);
}

}  // namespace reweld
