// A patch is linked as an executable, by reweld itself, since only an executable may refer to fixed addresses with 32
// bits. Its header is then made to say that it is a library, which the loader puts at the addresses that it asks for.
#include "patch.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>

#include "refusal.h"

namespace reweld {
namespace {

// For headers, tables, and the alignment of segments.
constexpr u64 kPatchOverhead = 64 * kKiB;

std::vector<Replacement*> replacements_in_patch(Plan& plan) {
  std::vector<Replacement*> replacements;
  for (Replacement& replacement : plan.replacements) {
    if (std::ranges::any_of(replacement.decisions, &Decision::is_in_patch)) replacements.push_back(&replacement);
  }
  return replacements;
}

std::vector<u64> places_to_write(const Decision& decision, Neighbours& neighbours) {
  if (decision.old == nullptr || decision.fate == Fate::kept) return {};
  std::vector<u64> places = decision.old->side_entries;
  places.push_back(decision.old->address);
  if (decision.old->kind == PieceKind::function) return places;
  if (const std::optional<u64> copy = neighbours.copy_of({decision.old->address, decision.old->size}))
    places.push_back(*copy);
  return places;
}

u64 journal_size(Plan& plan, Neighbours& neighbours) {
  constexpr u64 kEntryHeader = 2 * sizeof(u64);
  u64 size = sizeof(JournalState) + kEntryHeader;
  plan.for_each_named([&](const Replacement&, const Piece& piece, const Decision& decision) {
    size +=
        places_to_write(decision, neighbours).size() * (kEntryHeader + (piece.is_code ? kJumpSize : piece.extent.size));
  });
  return size;
}

// With no environment, so that the user's settings for links do not apply to this one.
void run_linker(std::vector<std::string> words) {
  std::vector<char*> arguments;
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  const File messages = File::in_memory("the linker's messages");
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, messages.descriptor(), STDERR_FILENO);
  pid_t linker = 0;
  errno = posix_spawn(&linker, arguments[0], &actions, nullptr, arguments.data(), &arguments.back());
  posix_spawn_file_actions_destroy(&actions);
  if (errno != 0) fail_with_errno("run", words[0]);
  int status = 0;
  waitpid(linker, &status, 0);
  if (status == 0) return;
  lseek(messages.descriptor(), 0, SEEK_SET);
  const std::string text = messages.read_all();
  refuse("the new code cannot be linked into the process: ", text.substr(0, text.find('\n')));
}

std::shared_ptr<Image> link_objects(const std::vector<PatchObject>& objects, const Loader& loader,
                                    const PatchFiles& files) {
  u64 size = kPatchOverhead;
  for (const PatchObject& object : objects) size += 2 * object.memory_size;
  const std::string start =
      hex(loader.free_addresses(size, std::ranges::max_element(objects, {}, &PatchObject::alignment)->alignment));
  // Naming a library is what gives an executable a dynamic section, which the loader insists on.
  std::vector<std::string> words{files.linker,        "--no-incremental",      "--threads=1",
                                 "--eh-frame-hdr",    "--no-dynamic-linker",   "-znorelro",
                                 "-znoseparate-code", "--image-base=" + start, "--entry=" + start,
                                 "--as-needed",       loader.dynamic_loader(), "-o",
                                 files.path};
  std::deque<File> inputs;
  for (const PatchObject& object : objects) {
    inputs.push_back(File::in_memory("an object of the patch"));
    inputs.back().write(object.bytes);
    words.push_back(concat("/proc/", getpid(), "/fd/", inputs.back().descriptor()));
  }
  run_linker(std::move(words));
  File(files.path, O_WRONLY).write_at(offsetof(Elf64_Ehdr, e_type), bytes_of<u16>(ET_DYN));
  auto image = std::make_shared<Image>(File(files.path, O_RDONLY));
  image->temporary_path = files.path;
  return image;
}

void note_places(Plan& plan, Replacement& replacement, PatchObject& object, Bytes places, Image& image) {
  const auto address_of = [&](u32 section) { return load<u64>(&places[section * sizeof(u64)]); };
  for (u32 index = 0; index < replacement.decisions.size(); index++) {
    const Piece& piece = replacement.object->pieces()[index];
    if (!replacement.decisions[index].is_in_patch) continue;
    replacement.decisions[index].copy = piece.section != 0
                                            ? address_of(piece.section) + piece.extent.offset
                                            : address_of(object.zeroed_data) + object.common_offsets[index];
  }
  for (const auto& [key, offset] : object.stub_offsets)
    plan.before.imports[key].stub = address_of(object.glue_code) + offset;
  for (PatchObject::Site& entry : object.sites) {
    entry.site.instruction.offset += address_of(entry.section);
    image.import_sites[address_of(entry.section) + entry.field] = std::move(entry.site);
  }
}

}  // namespace

std::vector<PatchObject> make_patch_objects(Plan& plan, Imports& imports, Neighbours& neighbours) {
  std::vector<PatchObject> objects;
  for (const Replacement* replacement : replacements_in_patch(plan))
    objects.push_back(
        make_patch_object(plan, *replacement, imports, objects.empty() ? journal_size(plan, neighbours) : 0));
  return objects;
}

Patch link_patch(Plan& plan, std::vector<PatchObject> objects, Neighbours& neighbours, const Loader& loader,
                 const PatchFiles& files) {
  const std::vector<Replacement*> replacements = replacements_in_patch(plan);
  if (objects.empty()) return {};

  const std::shared_ptr<Image> image = link_objects(objects, loader, files);
  const SectionHeader list = image->section(kPlacesSection);
  Bytes places = image->bytes().subspan(list.offset, list.size);
  Patch patch{image, load<u64>(&places[objects[0].zeroed_data * sizeof(u64)])};
  for (size_t i = 0; i < objects.size(); i++) {
    note_places(plan, *replacements[i], objects[i], places, *image);
    places = places.subspan(objects[i].section_count * sizeof(u64));
  }
  plan.for_each_named([&](const Replacement&, const Piece& piece, const Decision& decision) {
    for (const u64 place : places_to_write(decision, neighbours)) {
      patch.writes.push_back({place, piece.is_code ? jump_code(place, decision.copy)
                                                   : LoadedImage{image}.copy_at(decision.copy, piece.extent.size)});
    }
  });
  return patch;
}

}  // namespace reweld
