// The options of other linkers that reweld does not carry out. One is ignored only if the program means the same
// without it.
#include "command_state.h"

namespace reweld {
namespace {

constexpr std::string_view kTunesLinker = "Only tunes the linker itself";
constexpr std::string_view kAlreadySo = "Already so";
constexpr std::string_view kNoEffect = "Has no effect on these targets";
constexpr std::string_view kOtherTarget = "It is for another target";

// clang-format off
constexpr OptionSpec kIgnoredGnu[] = {
  {"--hash-size --max-cache-size", "N", OptionRole::ignored, kTunesLinker},
  {"--no-keep-memory --reduce-memory-overheads --map-whole-files --no-map-whole-files", "", OptionRole::ignored,
   kTunesLinker},
  {"--no-warn-mismatch", "", OptionRole::ignored, "An object for another target is always an error"},
  {"-EL --no-accept-unknown-input-arch --strip-discarded --warn-once --no-warn-search-mismatch", "", OptionRole::ignored,
   kAlreadySo},
  {"-g -Qy -qmagic --traditional-format --embedded-relocs --warn-constructors --warn-multiple-gp --warn-alternate-em", "",
   OptionRole::ignored, kNoEffect},
  {"-G --gpsize -A --architecture -assert -fuse-ld -flto-partition", "VALUE", OptionRole::ignored, kNoEffect},
  {"-flto", "[=N]", OptionRole::ignored, kNoEffect},
  {"--no-strip-discarded", "", OptionRole::ignored, "The symbols of a dropped section have no address to list"},
};

constexpr OptionSpec kIgnoredOthers[] = {
  {"--fat-lto-objects --no-fat-lto-objects", "", OptionRole::ignored, "The plugin chooses what it compiles"},
  {"--mmap-output-file --no-mmap-output-file --fork --no-fork -plugin-save-temps --quick-exit --no-quick-exit "
   "--detach --no-detach", "", OptionRole::ignored, kTunesLinker},
  {"--lto-CGO0 --lto-CGO1 --lto-CGO2 --lto-CGO3", "", OptionRole::ignored,
   "LLVM's plugin generates code at the level of --lto-O"},
  {"--time-trace-granularity --icf-iterations", "VALUE", OptionRole::ignored, kTunesLinker},
  {"--vs-diagnostics --verbose-bp-section-orderer", "", OptionRole::ignored, "Only changes the form of lld's own messages"},
  {"--no-stats --no-use-android-relr-tags --no-lto-* --lto-pgo-warn-mismatch", "", OptionRole::ignored, kAlreadySo},
  {"--pic-veneer", "", OptionRole::ignored, "A thunk is position-independent wherever its target is within 4 GiB"},
  {"--bp-*", "", OptionRole::ignored, "Those that are not listed above only tune the order of sections"},
  {"--stub-group-size", "N", OptionRole::ignored, "Only changes where thunks lie"},
  {"--pcrel-optimize --no-pcrel-optimize --toc-optimize --no-toc-optimize --relax-gp --no-relax-gp --no-power10-stubs "
   "--merge-exidx-entries --no-merge-exidx-entries --no-enum-size-warning --no-wchar-size-warning", "",
   OptionRole::ignored, kNoEffect},
};

constexpr OptionSpec kRefusedGnu[] = {
  {"-c --mri-script", "VALUE", OptionRole::refused, "It is for Microtec's toolchains; use a linker script"},
  {"--split-by-file --split-by-reloc", "[=VALUE]", OptionRole::refused, "It is for the limits of COFF, which ELF does not have"},
  {"-EB --accept-unknown-input-arch --force-exe-suffix", "", OptionRole::refused, kOtherTarget},
  {"-a -Y --out-implib --task-link --version-exports-section", "VALUE", OptionRole::refused, kOtherTarget},
};

constexpr OptionSpec kRefusedOthers[] = {
  {"--run", "COMMAND", OptionRole::refused, "Use reweld run"},
  {"--android-* --use-android-relr-tags --be8 --cmse-implib --in-implib* --fix-cortex-a8 --power10-stubs* --target1-* "
   "--target2*", "", OptionRole::refused, kOtherTarget},
};
// clang-format on

}  // namespace

std::vector<OptionGroup> unsupported_options() {
  using Syntax = OptionGroup::Syntax;
  return {{"Ignored", Syntax::gnu, kIgnoredGnu},
          {"Ignored", Syntax::extension, kIgnoredOthers},
          {"Refused", Syntax::gnu, kRefusedGnu},
          {"Refused", Syntax::extension, kRefusedOthers}};
}

}  // namespace reweld
