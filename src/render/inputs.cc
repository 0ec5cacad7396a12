// All that the open inputs contribute.

#include <atomic>

#include "reweld/layout/contents.h"
#include "reweld/render/render.h"

namespace reweld {
namespace {

void render_copies(const Output& output, const OpenInput& input) {
  if (input.copies.empty()) return;
  const Arch& arch = output.program.arch;
  const InputPlacement& placed = output.placement[input.id];
  u8* next = claim_slot(output, *placed.find(Content::dynamic_relocations));
  for (const Contribution& contribution : placed.contributions) {
    if (contribution.content != Content::copy) continue;
    claim_slot(output, contribution);
    const SymbolId leader = input.uses[input.copies[contribution.index].leader].symbol;
    arch.elf_class.write(next, Relocation{raw(output.placement.address_of(contribution)), arch.dynamic.copy,
                                          output.layout.dynamic_index(leader)});
    next += arch.elf_class.relocation_size();
  }
}

void render_resolving_got_relocations(const Output& output, const OpenInput& input) {
  const Contribution* contribution = output.placement[input.id].find(Content::resolving_got_relocations);
  if (contribution == nullptr) return;
  const Arch& arch = output.program.arch;
  u8* next = claim_slot(output, *contribution);
  for (const SymbolId id : resolved_got_entries(output.program, input)) {
    arch.elf_class.write(next, Relocation{raw(output.evaluator.target_of(id).got), arch.dynamic.got_entry,
                                          output.layout.dynamic_index(id)});
    next += arch.elf_class.relocation_size();
  }
}

RenderedInput render_input(const Output& output, const OpenInput& input, Problems& problems) {
  RenderedInput rendered = input.object ? render_object(output, input, problems) : RenderedInput{};
  render_copies(output, input);
  render_resolving_got_relocations(output, input);
  render_local_symbols(output, input);
  return rendered;
}

// A full link gives back each file's pages once it is done with them. That lowers the peak of memory, and spares the
// kernel work that it would do on one thread at exit. It goes by files because each time interrupts all other threads.
class FileReleaser {
 public:
  FileReleaser(const Program& program, std::span<const OpenInput* const> to_render)
      : inputs_(program.inputs), files_(inputs_.catalog().files), pending_(files_.size()) {
    for (const OpenInput* input : to_render) {
      if (input->object) pending_of(*input)++;
    }
    program.workers.for_each(files_.size(), [&](size_t i) {
      if (pending_[i] == 0) files_[i].let_go();
    });
  }

  void note_rendered(const OpenInput& input) {
    if (input.object && --pending_of(input) == 0) inputs_.file_of(input.id).let_go();
  }

 private:
  std::atomic<u32>& pending_of(const OpenInput& input) { return pending_[&inputs_.file_of(input.id) - files_.data()]; }

  const Inputs& inputs_;
  const std::vector<InputFile>& files_;
  std::vector<std::atomic<u32>> pending_;
};

void render_linker_parts(const Output& output) {
  const std::string signature = linker_signature(output.layout);
  for (const auto& [content, bytes] : {std::pair(Content::signature, as_bytes(signature)),
                                       std::pair(Content::filler_abbreviation, Bytes(kFillerAbbreviation))}) {
    const Contribution* contribution = output.placement[InputId::linker].find(content);
    if (u8* to = contribution != nullptr ? claim_slot(output, *contribution) : nullptr) copy_bytes(to, bytes);
  }
}

}  // namespace

void render_in_parallel(const Output& output, size_t count, const std::function<void(const Output&, size_t)>& render) {
  const Program& program = output.program;
  std::vector<Image> staged(output.image.is_whole() || program.workers.count() == 1 ? 0 : count);
  program.workers.for_each(count, [&](size_t i) {
    if (staged.empty()) return render(output, i);
    render({program, output.placement, output.old_layout, output.old_image, staged[i], output.rendering}, i);
  });
  for (Image& part : staged) output.image.append(std::move(part));
}

Rendering render_inputs(const Output& output, Problems& problems) {
  const Program& program = output.program;
  Rendering rendering{std::vector<RenderedInput>(program.inputs.size())};
  const std::vector<const OpenInput*> inputs = program.rendered();
  std::optional<FileReleaser> releaser;
  if (output.image.is_whole()) releaser.emplace(program, inputs);
  render_in_parallel(output, inputs.size(), [&](const Output& part, size_t i) {
    rendering.inputs[index_of(inputs[i]->id)] = render_input(part, *inputs[i], problems);
    if (releaser) releaser->note_rendered(*inputs[i]);
  });
  render_linker_parts(output);
  for (u32 index = 0; index < rendering.inputs.size(); index++) {
    if (rendering.inputs[index].uses_sizes) rendering.size_users.push_back(InputId{index});
  }
  return rendering;
}

}  // namespace reweld
