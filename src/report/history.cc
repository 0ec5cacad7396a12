#include "reweld/report/history.h"

#include <fcntl.h>

#include <array>
#include <charconv>

#include "reweld/base/error.h"
#include "reweld/base/files.h"
#include "reweld/base/text.h"

namespace reweld {
namespace {

constexpr u64 kHistoryLimit = 32 * kKiB;
constexpr size_t kChangedInputsKept = 16;
constexpr size_t kNumberFields = 7;
constexpr size_t kTextFields = 2;  // The changed inputs follow them.
constexpr double kMicrosecondsEach = 1000;

std::string history_file(const std::string& state_directory) { return concat(state_directory, '/', kHistoryFileName); }

void forget_older_half(const std::string& path) {
  const std::string text = read_file(path);
  write_file(path, std::string_view(text).substr(text.find('\n', text.size() - kHistoryLimit / 2) + 1));
}

}  // namespace

std::string encode_link(const PastLink& link) {
  const LinkReport& report = link.report;
  std::string line;
  for (const u64 number :
       std::array<u64, kNumberFields>{static_cast<u64>(link.time), index_of(report.mode),
                                      static_cast<u64>(report.milliseconds * kMicrosecondsEach), report.inputs_read,
                                      report.bytes_written, report.bytes_loaded, report.bytes_changed}) {
    line += concat(number, '\t');
  }
  line += concat(escape_field(report.output), '\t', escape_field(report.reason));
  for (const std::string& input : report.changed) line += '\t' + escape_field(input);
  return line;
}

std::optional<PastLink> decode_link(std::string_view line) {
  const std::vector<std::string_view> fields = split(line, '\t');
  if (fields.size() < kNumberFields + kTextFields) return std::nullopt;
  std::array<u64, kNumberFields> numbers{};
  for (size_t i = 0; i < kNumberFields; i++) {
    const auto [end, error] = std::from_chars(fields[i].begin(), fields[i].end(), numbers[i]);
    if (error != std::errc() || end != fields[i].end()) return std::nullopt;
  }
  std::vector<std::string> texts;
  for (const std::string_view field : std::span(fields).subspan(kNumberFields)) {
    std::optional<std::string> text = unescape_field(field);
    if (!text) return std::nullopt;
    texts.push_back(std::move(*text));
  }
  const auto [time, mode, microseconds, inputs_read, bytes_written, bytes_loaded, bytes_changed] = numbers;
  if (mode > index_of(LinkMode::one_shot)) return std::nullopt;
  return PastLink{static_cast<i64>(time),
                  {.output = texts[0],
                   .mode = static_cast<LinkMode>(mode),
                   .reason = texts[1],
                   .milliseconds = static_cast<double>(microseconds) / kMicrosecondsEach,
                   .inputs_read = inputs_read,
                   .bytes_written = bytes_written,
                   .bytes_loaded = bytes_loaded,
                   .bytes_changed = bytes_changed,
                   .changed = {texts.begin() + kTextFields, texts.end()}}};
}

void add_to_history(const std::string& state_directory, const LinkReport& report) {
  PastLink link{now_in_nanoseconds() / 1'000'000'000, report};
  if (link.report.changed.size() > kChangedInputsKept) link.report.changed.resize(kChangedInputsKept);
  const File file(history_file(state_directory), O_WRONLY | O_CREAT | O_APPEND);
  // The newline comes first, so that a line cut short by a kill does not spoil the next one.
  file.write(as_bytes('\n' + encode_link(link)));
  if (file.status().stamp.size > kHistoryLimit) forget_older_half(file.path());
}

i64 time_of_last_link(const std::string& state_directory) {
  return status_of(history_file(state_directory)).value_or(FileStatus{}).stamp.modified;
}

std::vector<PastLink> read_history(const std::string& state_directory) {
  const std::string text = read_file_if_any(history_file(state_directory));
  std::vector<PastLink> links;
  for (const std::string_view line : split(text, '\n')) {
    if (std::optional<PastLink> link = decode_link(line)) links.push_back(std::move(*link));
  }
  return links;
}

}  // namespace reweld
