// lld has LLVM built in, and options of its own for it. LLVM's plugin knows the same settings by other names.

#include <algorithm>

#include "command_state.h"
#include "reweld/base/files.h"

namespace reweld {
namespace {

template <size_t kSize>
struct Spelling {
  constexpr Spelling(const char (&text)[kSize]) { std::ranges::copy(text, letters); }
  char letters[kSize]{};
};

// Passes the option's value on, behind `kPrefix`.
template <Spelling kPrefix>
void pass(CommandState& state, std::string_view value) {
  state.llvm_options.push_back(concat(kPrefix.letters, value));
}

void pass_index_only(CommandState& state, std::string_view file) {
  state.llvm_options.push_back(concat("thinlto-index-only", file.empty() ? "" : "=", file));
}

// The plugin saves all stages or none.
void pass_save_temps(CommandState& state, std::string_view /*stage*/) { pass<"save-temps">(state, ""); }

constexpr OptionRole kPassed = OptionRole::working;

// clang-format off
constexpr OptionSpec kLlvm[] = {
  {"-mllvm", "OPTION", kPassed, "Pass OPTION to LLVM", pass<"">},
  {"--lto-O0", "", kPassed, "Do not optimise", pass<"O0">},
  {"--lto-O1", "", kPassed, "Optimise a little", pass<"O1">},
  {"--lto-O2", "", kPassed, "Optimise", pass<"O2">},
  {"--lto-O3", "", kPassed, "Optimise more", pass<"O3">},
  {"--lto-partitions", "N", kPassed, "Generate code in N parts", pass<"lto-partitions=">},
  {"--lto-sample-profile", "FILE", kPassed, "Use a sampled profile", pass<"sample-profile=">},
  {"--lto-cs-profile-generate", "", kPassed, "Instrument for a context-sensitive profile", pass<"cs-profile-generate">},
  {"--lto-cs-profile-file", "FILE", kPassed, "Name that profile", pass<"cs-profile-path=">},
  {"--no-lto-pgo-warn-mismatch", "", kPassed, "Accept a profile that does not match", pass<"-no-pgo-warn-mismatch">},
  {"--lto-whole-program-visibility", "", kPassed, "Assume that no other module derives classes",
   pass<"whole-program-visibility">},
  {"--lto-basic-block-sections", "WHICH", kPassed, "Give basic blocks sections", pass<"-basic-block-sections=">},
  {"--lto-unique-basic-block-section-names", "", kPassed, "Give those different names",
   pass<"-unique-basic-block-section-names">},
  {"--lto-basic-block-address-map", "", kPassed, "Write a table of basic blocks", pass<"-basic-block-address-map">},
  {"--lto-debug-pass-manager", "", kPassed, "Print the passes", pass<"debug-pass-manager">},
  {"--disable-verify", "", kPassed, "Do not check the intermediate code", pass<"disable-verify">},
  {"--lto-obj-path", "FILE", kPassed, "Keep the compiled object", pass<"obj-path=">},
  {"--save-temps", "[=STAGE]", kPassed, "Keep all intermediate files", pass_save_temps},
  {"--lto-emit-asm", "", kPassed, "Write assembly instead of linking", pass<"emit-asm">},
  {"--lto-emit-llvm", "", kPassed, "Write bitcode instead of linking", pass<"emit-llvm">},
  {"--thinlto-jobs", "N", kPassed, "Compile N modules at once", pass<"jobs=">},
  {"--thinlto-cache-dir", "DIR", kPassed, "Keep compiled modules in DIR", pass<"cache-dir=">},
  {"--thinlto-cache-policy", "POLICY", kPassed, "Prune them so", pass<"cache-policy=">},
  {"--thinlto-index-only", "[=FILE]", kPassed, "Write indexes for a distributed build instead of linking", pass_index_only},
  {"--thinlto-emit-imports-files", "", kPassed, "Also write what each module imports", pass<"thinlto-emit-imports-files">},
  {"--thinlto-prefix-replace", "OLD;NEW", kPassed, "Write them under another directory", pass<"thinlto-prefix-replace=">},
  {"--thinlto-object-suffix-replace", "OLD;NEW", kPassed, "Name other files in them",
   pass<"thinlto-object-suffix-replace=">},
  {"--opt-remarks-filename", "FILE", kPassed, "Write the optimiser's remarks", pass<"opt-remarks-filename=">},
  {"--opt-remarks-format", "FORMAT", kPassed, "Write them in this format", pass<"opt-remarks-format=">},
  {"--opt-remarks-passes", "REGEX", kPassed, "Only those of these passes", pass<"opt-remarks-passes=">},
  {"--opt-remarks-with-hotness", "", kPassed, "With the profile's counts", pass<"opt-remarks-with-hotness">},
  {"--opt-remarks-hotness-threshold", "N", kPassed, "Only from this count up", pass<"opt-remarks-hotness-threshold=">},
  {"--load-pass-plugin", "FILE", kPassed, "Passed on as it is, for the plugin to take or refuse", pass<"-load-pass-plugin=">},
  {"--lto* --thinlto-*", "", kPassed, "Likewise", pass<"">},
};
// clang-format on

}  // namespace

std::vector<OptionGroup> llvm_options() { return {{"For LLVM's plugin", OptionGroup::Syntax::extension, kLlvm}}; }

// GCC names its plugin in every link, and that one would hand these on to GCC.
void pass_llvm_options(CommandState& state) {
  if (!file_name_of(state.options.plugin).starts_with("LLVMgold")) return;
  std::ranges::move(state.llvm_options, std::back_inserter(state.options.plugin_options));
}

}  // namespace reweld
