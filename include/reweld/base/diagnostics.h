#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "reweld/base/types.h"

namespace reweld {

enum class Severity : u8 { note, warning, error };

struct Diagnostic {
  Severity severity;
  std::string text;  // Lines after the first begin with ">>> ".
  static void fields(auto& self, auto& visit) { visit(self.severity, self.text); }
};

// Thrown at a checkpoint; the errors themselves are in the Diagnostics.
struct ErrorsReported {};

// Collects messages from any thread, so that one link reports all its errors together.
class Diagnostics {
 public:
  void note(std::string text) { add(Severity::note, std::move(text)); }
  void warn(std::string text) { add(Severity::warning, std::move(text)); }
  void error(std::string text) { add(Severity::error, std::move(text)); }
  void add(Severity severity, std::string text);

  [[nodiscard]] bool has(Severity severity) const;
  void stop_if_errors() const;
  [[nodiscard]] const std::vector<Diagnostic>& messages() const { return messages_; }
  void clear() { messages_.clear(); }

  // The messages as they are printed. An `error_limit` of 0 means no limit.
  [[nodiscard]] std::string format(bool colour, size_t error_limit) const;

 private:
  mutable std::mutex mutex_;
  std::vector<Diagnostic> messages_;
};

}  // namespace reweld
