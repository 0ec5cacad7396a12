// Links the object in memory, in each of several ways.
#include "reweld/options/command_line.h"
#include "reweld/relocatable/relocatable.h"
#include "reweld/resolve/steps.h"
#include "reweld/scan/relocation_rule.h"
#include "reweld/steps/steps.h"
#include "target.h"

namespace reweld {
namespace {

// A valid object can ask for gigabytes of padding, which would only slow the search.
constexpr u64 kLargestOutput = 16 * kMiB;

class InMemory final : public FreshMode {
 public:
  InMemory(const Program& program, bool padded) : FreshMode(padded), program_(program) {}

  void write(Placement& placement, const Render& render) override {
    if (placement.layout.file_size > kLargestOutput) return;
    Diagnostics diagnostics;
    if (program_.options.is_relocatable()) {
      write_object(program_, placement, diagnostics);
      return;
    }
    Image image = Image::whole(placement.layout.file_size);
    render({}, {}, image, diagnostics);
  }

 private:
  const Program& program_;
};

// As a member its records are not aligned.
std::string archive_of(Bytes member) {
  std::string size = concat(member.size());
  size.resize(10, ' ');
  return concat("!<arch>\nmember.o/", std::string(39, ' '), size, "`\n", as_text(member));
}

void link_in_memory(std::vector<std::string> arguments, const std::string& archive, bool padded) try {
  arguments.insert(arguments.end(), {"-nostdlib", "--whole-archive", archive});
  Diagnostics diagnostics;
  TimeTrace trace;
  const Workers workers(1);
  Options options = parse_command_line(arguments, diagnostics);
  Program program(options, Inputs(find_inputs(options, {}, workers), {}, options), workers, nullptr);
  Placement placement;
  InMemory mode(program, padded);
  run_steps(program, placement, mode, diagnostics, trace);
} catch (const Error&) {
} catch (const ErrorsReported&) {
} catch (const NeedsPlugin&) {
} catch (const NeedsFewerNearSymbols&) {
}

}  // namespace

void fuzz(Bytes input) {
  const ElfFile file("input", input);
  for (const SectionHeader& section : file.sections()) {
    if (section.alignment > kLargestOutput) return;
  }
  const std::string archive = path_holding(as_bytes(archive_of(input)));
  link_in_memory({"-pie", "--eh-frame-hdr", "--unresolved-symbols=ignore-all", "-zpack-relative-relocs"}, archive,
                 true);
  link_in_memory({"-shared", "--gc-sections", "-soname=V1", "--default-symver"}, archive, false);
  link_in_memory({"-static", "--warn-common"}, archive, false);
  link_in_memory({"-r"}, archive, false);
  link_in_memory({"-shared", "--icf=all", "--call-graph-profile-sort", "--unique=.data*"}, archive, false);
  link_in_memory({"-R", path_holding(input)}, "/dev/null", false);
}

}  // namespace reweld
