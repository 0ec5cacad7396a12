// The options of other linkers that reweld does not carry out. One is ignored only if the program means the same
// without it.
#include "command_state.h"

namespace reweld {
namespace {

constexpr std::string_view kOptimises = "Only makes the output smaller or faster";
constexpr std::string_view kTunesLinker = "Only tunes the linker itself";
constexpr std::string_view kSaysMore = "Only changes what is printed";
constexpr std::string_view kAlreadySo = "Already so";
constexpr std::string_view kNoEffect = "Has no effect on these targets";
constexpr std::string_view kForTools = "Only changes what debuggers and other tools find";
constexpr std::string_view kOtherTarget = "It is for another target";
constexpr std::string_view kUsePlugin = "Link-time optimisation is set up with -plugin-opt";
constexpr std::string_view kUseScript = "Use a linker script";
constexpr std::string_view kNoSuchFile = "No such file or report is written";

// clang-format off
constexpr OptionSpec kIgnoredGnu[] = {
  {"-O", "N", OptionRole::ignored, kOptimises},
  {"--sort-common", "[=ORDER]", OptionRole::ignored, kOptimises},
  {"--hash-size --max-cache-size", "N", OptionRole::ignored, kTunesLinker},
  {"--no-keep-memory --reduce-memory-overheads --map-whole-files --no-map-whole-files", "", OptionRole::ignored,
   kTunesLinker},
  {"--stats", "[=FILE]", OptionRole::ignored, kSaysMore},
  {"--warn-once --warn-constructors --warn-multiple-gp --warn-section-align --warn-alternate-em "
   "--warn-rwx-segments --no-warn-rwx-segments --no-warn-mismatch --no-warn-search-mismatch --print-map-discarded "
   "--no-print-map-discarded --enable-non-contiguous-regions-warnings", "", OptionRole::ignored, kSaysMore},
  {"--error-handling-script", "FILE", OptionRole::ignored, kSaysMore},
  {"-EL --no-accept-unknown-input-arch --strip-discarded", "", OptionRole::ignored, kAlreadySo},
  {"-g -Qy -qmagic --traditional-format --embedded-relocs --disable-multiple-abs-defs", "", OptionRole::ignored, kNoEffect},
  {"-G --gpsize -A --architecture -assert -fuse-ld -flto-partition", "VALUE", OptionRole::ignored, kNoEffect},
  {"-flto", "[=N]", OptionRole::ignored, kNoEffect},
  {"--ld-generated-unwind-info --no-ld-generated-unwind-info --no-strip-discarded --ctf-variables --no-ctf-variables "
   "--gc-keep-exported", "", OptionRole::ignored, kForTools},
  {"--ctf-share-types --retain-symbols-file", "VALUE", OptionRole::ignored, kForTools},
};

constexpr OptionSpec kIgnoredOthers[] = {
  {"--icf --keep-unique --symbol-ordering-file --call-graph-ordering-file --irpgo-profile --compress-sections "
   "--shuffle-sections --randomize-section-padding", "VALUE", OptionRole::ignored, kOptimises},
  {"--call-graph-profile-sort", "[=METHOD]", OptionRole::ignored, kOptimises},
  {"--no-call-graph-profile-sort --ignore-data-address-equality --ignore-function-address-equality --rosegment "
   "--no-rosegment --branch-to-branch --no-branch-to-branch --optimize-bb-jumps --no-optimize-bb-jumps "
   "--apply-dynamic-relocs --no-apply-dynamic-relocs --fat-lto-objects --no-fat-lto-objects --bp-*", "",
   OptionRole::ignored, kOptimises},
  {"--mmap-output-file --no-mmap-output-file --fork --no-fork -plugin-save-temps", "", OptionRole::ignored, kTunesLinker},
  {"--time-trace-granularity --thinlto-cache-dir --thinlto-cache-policy --thinlto-jobs", "VALUE", OptionRole::ignored,
   kTunesLinker},
  {"--print-icf-sections --no-print-icf-sections --warn-ifunc-textrel --no-warn-ifunc-textrel --warn-symbol-ordering "
   "--no-warn-symbol-ordering --vs-diagnostics --verbose-bp-section-orderer --no-stats "
   "--no-error-rwx-segments --print-map-locals --no-print-map-locals", "", OptionRole::ignored, kSaysMore},
  {"--warn-backrefs-exclude", "GLOB", OptionRole::ignored, kSaysMore},
  {"--gnu-unique --no-fortran-common --no-execute-only --no-xosegment "
   "--no-use-android-relr-tags --no-lto-*", "", OptionRole::ignored, kAlreadySo},
  {"--pic-veneer", "", OptionRole::ignored, "A thunk is position-independent wherever its target is within 4 GiB"},
  {"--stub-group-size", "N", OptionRole::ignored, "Only changes where thunks lie"},
  {"--pcrel-optimize --no-pcrel-optimize --toc-optimize --no-toc-optimize --relax-gp --no-relax-gp --no-power10-stubs "
   "--merge-exidx-entries --no-merge-exidx-entries", "", OptionRole::ignored, kNoEffect},
  {"--enable-linker-version --disable-linker-version", "", OptionRole::ignored, kForTools},
};

constexpr OptionSpec kRefusedGnu[] = {
  {"--ignore-unresolved-symbol", "SYMBOL", OptionRole::refused, "Declare the symbol weak, or use --unresolved-symbols"},
  {"-P --depaudit --audit", "LIBRARY", OptionRole::refused, "Set LD_AUDIT when the program runs"},
  {"-Trodata-segment -Tldata-segment -c --mri-script", "VALUE", OptionRole::refused, kUseScript},
  {"--unique --split-by-file --split-by-reloc", "[=VALUE]", OptionRole::refused, kUseScript},
  {"--enable-non-contiguous-regions", "", OptionRole::refused, "Assign each section to one region"},
  {"--no-define-common", "", OptionRole::refused, "Declare the variables extern"},
  {"--default-imported-symver", "", OptionRole::refused, "Imports get the versions that their libraries define"},
  {"-EB --accept-unknown-input-arch --force-exe-suffix", "", OptionRole::refused, kOtherTarget},
  {"-a -Y --out-implib --task-link --version-exports-section", "VALUE", OptionRole::refused, kOtherTarget},
  {"--print-output-format --print-sysroot", "", OptionRole::refused, kNoSuchFile},
};

constexpr OptionSpec kRefusedOthers[] = {
  {"--lto* --thinlto-* --opt-remarks-* --save-temps*", "", OptionRole::refused, kUsePlugin},
  {"-mllvm --load-pass-plugin", "VALUE", OptionRole::refused, kUsePlugin},
  {"--section-ordering-file", "FILE", OptionRole::refused, "Use a linker script with INSERT"},
  {"--undefined-glob", "GLOB", OptionRole::refused, "Name each symbol with -u"},
  {"--remap-inputs --remap-inputs-file", "VALUE", OptionRole::refused, "Name the other inputs instead"},
  {"--fortran-common", "", OptionRole::refused, "Name the libraries and objects to link"},
  {"--no-gnu-unique", "", OptionRole::refused, "Compile with -fno-gnu-unique"},
  {"--rsp-quoting", "STYLE", OptionRole::refused, "Response files are always quoted as for GNU tools"},
  {"--error-rwx-segments", "", OptionRole::refused, "Use --fatal-warnings"},
  {"--reproduce --why-extract --why-live --print-archive-stats --print-symbol-order", "VALUE", OptionRole::refused,
   kNoSuchFile},
  {"--android-* --use-android-relr-tags --be8 --cmse-implib --in-implib* --execute-only --xosegment --fix-cortex-a8 "
   "--power10-stubs* --target1-* --target2* --split-stack-adjust-size*", "", OptionRole::refused, kOtherTarget},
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
