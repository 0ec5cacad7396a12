#pragma once

#include "reweld/base/time_trace.h"
#include "reweld/resolve/program.h"

namespace reweld {

// Thrown if the plugin was asked for assembly, bitcode or indexes instead of objects, and has written them.
struct PluginWroteOutput {};

// Link-time optimisation: has the plugin compile the inputs that hold intermediate code, and returns the inputs for a
// one-shot link in which its objects take their place. `options` must not have been through `find_inputs` yet; they
// gain the libraries that the plugin asks for, and lose the plugin.
Inputs optimise_inputs(Options& options, const Workers& workers, Diagnostics& diagnostics, TimeTrace& trace);

}  // namespace reweld
