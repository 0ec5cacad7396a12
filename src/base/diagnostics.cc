#include "reweld/base/diagnostics.h"

#include <algorithm>
#include <array>

#include "reweld/base/error.h"
#include "reweld/base/text.h"

namespace reweld {

void Diagnostics::add(Severity severity, std::string text) {
  const std::lock_guard lock(mutex_);
  messages_.push_back({severity, std::move(text)});
}

bool Diagnostics::has(Severity severity) const {
  const std::lock_guard lock(mutex_);
  return std::ranges::find(messages_, severity, &Diagnostic::severity) != messages_.end();
}

void Diagnostics::stop_if_errors() const {
  if (has(Severity::error)) throw ErrorsReported{};
}

std::string Diagnostics::format(bool colour, size_t error_limit) const {
  constexpr std::array kPlainLabels{"", "warning: ", "error: "};
  constexpr std::array kColouredLabels{"", "\033[1;35mwarning:\033[0m ", "\033[1;31merror:\033[0m "};
  const auto& labels = colour ? kColouredLabels : kPlainLabels;
  std::string text;
  size_t errors = 0;
  for (const Diagnostic& message : messages_) {
    if (message.severity == Severity::error && ++errors > error_limit && error_limit != 0) continue;
    text += concat("reweld: ", labels[index_of(message.severity)], message.text, '\n');
  }
  if (error_limit != 0 && errors > error_limit) {
    text += concat("reweld: ", counted(errors - error_limit, "more error"), "; --error-limit=0 shows them all\n");
  }
  return text;
}

}  // namespace reweld
