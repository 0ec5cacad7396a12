#include "reweld/link/invocation.h"

#include <new>

#include "reweld/base/error.h"
#include "reweld/link/session.h"
#include "reweld/options/command_line.h"

namespace reweld {
namespace {

template <class Step>
void catch_failures(Diagnostics& diagnostics, Step step) {
  try {
    step();
  } catch (const ErrorsReported&) {
    // They are in the diagnostics already.
  } catch (const Error& error) {
    diagnostics.error(error.what());
  } catch (const std::bad_alloc&) {
    diagnostics.error("out of memory");
  } catch (const std::exception& error) {
    diagnostics.error(concat("internal error: ", error.what()));
  }
}

}  // namespace

bool Invocation::parse(std::vector<std::string> words) {
  catch_failures(diagnostics, [&] {
    arguments = enter_directories(expand_response_files(std::move(words)));
    options = parse_command_line(arguments, diagnostics);
  });
  return !diagnostics.has(Severity::error);
}

std::optional<LinkReport> Invocation::link() {
  std::optional<LinkReport> report;
  catch_failures(diagnostics, [&] { report = link_or_throw(*this); });
  return report;
}

std::string Invocation::messages(bool colour) const {
  Diagnostics shown;
  for (const Diagnostic& message : diagnostics.messages()) {
    if (message.severity != Severity::warning || !options.suppress_warnings) shown.add(message.severity, message.text);
  }
  return shown.format(options.colour.value_or(colour), options.error_limit);
}

}  // namespace reweld
