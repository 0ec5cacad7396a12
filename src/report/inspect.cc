#include "reweld/report/inspect.h"

#include <set>

#include "reweld/base/directories.h"
#include "reweld/layout/default_layout.h"
#include "reweld/report/history.h"
#include "reweld/state/publish.h"
#include "reweld/state/recorded_command.h"
#include "reweld/state/records.h"

namespace reweld {
namespace {

bool has_same_interface(const FileRecord& library, Bytes content) {
  try {
    return SharedLibrary(library.path, content).interface_hash() == library.members.front().content;
  } catch (const Error&) {
    return false;
  }
}

bool has_same_content(const FileRecord& file, const std::string& path) {
  const std::optional<FileStatus> status = status_of(path);
  if (!status || (file.trusted && status->stamp == file.stamp)) return status.has_value();
  if (!status->regular) return false;
  // For -b binary and --just-symbols, the record describes the object that was made of the file.
  if (file.format == FileFormat::object && !file.is_elf) return status->stamp == file.stamp;
  const MappedFile mapping(path);
  if (file.format == FileFormat::shared_library) return has_same_interface(file, mapping.bytes());
  return mapping.bytes().size() == file.stamp.size && std::ranges::all_of(file.members, [&](const Member& member) {
           return hash_bytes(mapping.bytes().subspan(member.offset, member.size)) == member.content;
         });
}

std::vector<SectionUsage> usage_of_sections(const Store& store) {
  Layout layout;
  layout.load(store);
  std::vector<u64> slack(layout.sections.size());
  const ProgramRecord program = load_program(store);
  for (u32 id = 0; id < program.inputs.size(); id++) {
    for (const Slot& slot : store.get_array<Slot>({Table::slots, id, program.inputs[id].content}))
      slack[index_of<SectionId>(slot.output)] += slot.capacity - slot.size;
  }
  std::vector<u64> sizes(layout.sections.size());
  for (const SectionId id : layout.ids()) sizes[index_of(layout.whole_of(id))] += layout[id].size;

  std::vector<SectionUsage> sections;
  for (const SectionId id : default_order(layout)) {
    const OutputSection& section = layout[id];
    if (!section.present || !section.has_header) continue;
    // The last section in memory has a reserve of kMaxAlignment more, which is only address space.
    SectionUsage usage{section.name, 0, slack[index_of(id)], section.gap_bytes,
                       (section.capacity - section.size) % kMaxAlignment};
    usage.holes += section.hole_bytes();
    usage.used = sizes[index_of(id)] - usage.slack - usage.holes;
    sections.push_back(usage);
  }
  return sections;
}

}  // namespace

bool is_as_linked(const std::string& output) {
  const std::optional<StateDirectory> directory = StateDirectory::open(output);
  const std::optional<Seal> seal = directory ? check_seal(*directory).seal : std::nullopt;
  return seal && is_current_image(output, *seal);
}

std::optional<StateSummary> inspect_state(const std::string& output) try {
  const std::optional<StateDirectory> directory = StateDirectory::open(output);
  if (!directory) return std::nullopt;
  const std::optional<Seal> seal = check_seal(*directory).seal;
  const std::optional<RecordedCommand> command = read_recorded_command(directory->path());
  if (!seal || !command) return std::nullopt;
  const Database database(directory->path_of(kDatabaseFileName));
  StateSummary summary{is_current_image(output, *seal), {}, usage_of_sections(database)};
  std::set<std::string> scripts(command->inputs.begin(), command->inputs.end());
  for (const FileRecord& file : load_catalog(database)) {
    scripts.erase(file.path);
    if (!has_same_content(file, join_path(command->directory, file.path))) summary.changed_inputs.push_back(file.path);
  }
  // Scripts and thin archives are read by every link, so nothing is recorded of them.
  const i64 linked = time_of_last_link(directory->path());
  for (const std::string& script : scripts) {
    const std::optional<FileStatus> status = status_of(join_path(command->directory, script));
    if (!status || status->stamp.changed > linked) summary.changed_inputs.push_back(script);
  }
  return summary;
} catch (const UnusableState&) {
  return std::nullopt;
}

}  // namespace reweld
