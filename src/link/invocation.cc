#include "reweld/link/invocation.h"

#include <new>

#include "reweld/base/error.h"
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

bool Invocation::parse(std::vector<std::string> arguments) {
  catch_failures(diagnostics_, [&] {
    request_.arguments = expand_response_files(std::move(arguments));
    request_.options = parse_command_line(request_.arguments, diagnostics_);
  });
  return !diagnostics_.has(Severity::error);
}

std::optional<LinkReport> Invocation::link() {
  std::optional<LinkReport> report;
  catch_failures(diagnostics_, [&] { report = reweld::link(request_, diagnostics_); });
  return report;
}

std::string Invocation::messages(bool colour) const {
  Diagnostics shown;
  for (const Diagnostic& message : diagnostics_.messages()) {
    if (message.severity != Severity::warning || !options().suppress_warnings)
      shown.add(message.severity, message.text);
  }
  return shown.format(options().colour.value_or(colour), options().error_limit);
}

}  // namespace reweld
