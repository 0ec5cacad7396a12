// The options of other linkers that reweld does not carry out. One is ignored only if the program means the same
// without it.
#include "command_state.h"

namespace reweld {
namespace {

constexpr std::string_view kOptimises = "Only makes the output smaller or faster";
constexpr std::string_view kTunesLinker = "Only tunes the linker itself";
constexpr std::string_view kSaysMore = "Only changes what is printed";
constexpr std::string_view kAlreadySo = "Already so";
constexpr std::string_view kNoEffect = "Has no effect on x86 Linux";
constexpr std::string_view kForTools = "Only changes what debuggers and other tools find";
constexpr std::string_view kOtherTarget = "It is for another target";
constexpr std::string_view kUsePlugin = "Link-time optimisation is set up with -plugin-opt";
constexpr std::string_view kUseScript = "Use a linker script";
constexpr std::string_view kNoSuchFile = "No such file or report is written";

// clang-format off
constexpr OptionSpec kIgnoredGnu[] = {
  {"-O", "N", Role::ignored, kOptimises},
  {"--sort-common", "[=ORDER]", Role::ignored, kOptimises},
  {"--hash-size --max-cache-size", "N", Role::ignored, kTunesLinker},
  {"--no-keep-memory --reduce-memory-overheads --map-whole-files --no-map-whole-files", "", Role::ignored,
   kTunesLinker},
  {"--stats", "[=FILE]", Role::ignored, kSaysMore},
  {"--warn-once --warn-constructors --warn-multiple-gp --warn-section-align --warn-alternate-em "
   "--warn-rwx-segments --no-warn-rwx-segments --no-warn-mismatch --no-warn-search-mismatch --print-map-discarded "
   "--no-print-map-discarded --enable-non-contiguous-regions-warnings", "", Role::ignored, kSaysMore},
  {"--error-handling-script", "FILE", Role::ignored, kSaysMore},
  {"-EL -d -dc -dp --no-accept-unknown-input-arch --strip-discarded", "", Role::ignored, kAlreadySo},
  {"-g -Qy -qmagic --traditional-format --embedded-relocs --disable-multiple-abs-defs", "", Role::ignored, kNoEffect},
  {"-G --gpsize -A --architecture -assert -fuse-ld -flto-partition", "VALUE", Role::ignored, kNoEffect},
  {"-flto", "[=N]", Role::ignored, kNoEffect},
  {"--ld-generated-unwind-info --no-ld-generated-unwind-info --no-strip-discarded --ctf-variables --no-ctf-variables "
   "--gc-keep-exported", "", Role::ignored, kForTools},
  {"--ctf-share-types --retain-symbols-file", "VALUE", Role::ignored, kForTools},
};

constexpr OptionSpec kIgnoredOthers[] = {
  {"--icf --keep-unique --symbol-ordering-file --call-graph-ordering-file --irpgo-profile --compress-sections "
   "--shuffle-sections --randomize-section-padding", "VALUE", Role::ignored, kOptimises},
  {"--call-graph-profile-sort", "[=METHOD]", Role::ignored, kOptimises},
  {"--no-call-graph-profile-sort --ignore-data-address-equality --ignore-function-address-equality --rosegment "
   "--no-rosegment --branch-to-branch --no-branch-to-branch --optimize-bb-jumps --no-optimize-bb-jumps "
   "--apply-dynamic-relocs --no-apply-dynamic-relocs --fat-lto-objects --no-fat-lto-objects --bp-*", "",
   Role::ignored, kOptimises},
  {"--mmap-output-file --no-mmap-output-file --fork --no-fork -plugin-save-temps", "", Role::ignored, kTunesLinker},
  {"--time-trace-granularity --thinlto-cache-dir --thinlto-cache-policy --thinlto-jobs", "VALUE", Role::ignored,
   kTunesLinker},
  {"--print-icf-sections --no-print-icf-sections --warn-ifunc-textrel --no-warn-ifunc-textrel --warn-symbol-ordering "
   "--no-warn-symbol-ordering --vs-diagnostics --verbose-bp-section-orderer --no-stats "
   "--no-error-rwx-segments --print-map-locals --no-print-map-locals", "", Role::ignored, kSaysMore},
  {"--warn-backrefs-exclude", "GLOB", Role::ignored, kSaysMore},
  {"--gnu-unique --no-dependent-libraries --no-fortran-common --no-execute-only --no-xosegment "
   "--no-use-android-relr-tags --discard-sframe --no-lto-*", "", Role::ignored, kAlreadySo},
  {"--pcrel-optimize --no-pcrel-optimize --toc-optimize --no-toc-optimize --relax-gp --no-relax-gp --no-power10-stubs "
   "--merge-exidx-entries --no-merge-exidx-entries", "", Role::ignored, kNoEffect},
  {"--gdb-index --no-gdb-index --debug-names --no-debug-names --enable-linker-version "
   "--disable-linker-version", "", Role::ignored, kForTools},
};

constexpr OptionSpec kRefusedGnu[] = {
  {"--ignore-unresolved-symbol", "SYMBOL", Role::refused, "Declare the symbol weak, or use --unresolved-symbols"},
  {"-P --depaudit --audit", "LIBRARY", Role::refused, "Set LD_AUDIT when the program runs"},
  {"-Trodata-segment -Tldata-segment -c --mri-script", "VALUE", Role::refused, kUseScript},
  {"--unique --split-by-file --split-by-reloc", "[=VALUE]", Role::refused, kUseScript},
  {"--enable-non-contiguous-regions", "", Role::refused, "Assign each section to one region"},
  {"--force-group-allocation --no-define-common", "", Role::refused,
   "Groups and common symbols get the usual treatment"},
  {"-q --emit-relocs", "", Role::refused, "Only -r keeps relocations in the output"},
  {"--default-imported-symver", "", Role::refused, "Imports get the versions that their libraries define"},
  {"-EB --accept-unknown-input-arch --force-exe-suffix", "", Role::refused, kOtherTarget},
  {"-a -Y --out-implib --task-link --version-exports-section", "VALUE", Role::refused, kOtherTarget},
  {"--print-output-format --print-sysroot", "", Role::refused, kNoSuchFile},
};

constexpr OptionSpec kRefusedOthers[] = {
  {"--lto* --thinlto-* --opt-remarks-* --save-temps*", "", Role::refused, kUsePlugin},
  {"-mllvm --load-pass-plugin", "VALUE", Role::refused, kUsePlugin},
  {"--section-ordering-file", "FILE", Role::refused, "Use a linker script with INSERT"},
  {"--undefined-glob", "GLOB", Role::refused, "Name each symbol with -u"},
  {"--remap-inputs --remap-inputs-file", "VALUE", Role::refused, "Name the other inputs instead"},
  {"--dependent-libraries --fortran-common", "", Role::refused, "Name the libraries and objects to link"},
  {"--no-gnu-unique", "", Role::refused, "Compile with -fno-gnu-unique"},
  {"--rsp-quoting", "STYLE", Role::refused, "Response files are always quoted as for GNU tools"},
  {"--error-rwx-segments", "", Role::refused, "Use --fatal-warnings"},
  {"--reproduce --why-extract --why-live --print-archive-stats --print-symbol-order", "VALUE", Role::refused,
   kNoSuchFile},
  {"--android-* --use-android-relr-tags --be8 --cmse-implib --in-implib* --execute-only --xosegment --fix-cortex-* "
   "--pic-veneer --power10-stubs* --target1-* --target2* --split-stack-adjust-size*", "", Role::refused, kOtherTarget},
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
