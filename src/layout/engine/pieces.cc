// What a script's patterns can take, under the names that GNU ld gives it, and how SORT orders it.
#include <algorithm>

#include "plan.h"
#include "reweld/layout/separate_sections.h"

namespace reweld {
namespace {

using Id = SectionId;

Piece piece_like(const Layout& layout, Id id, std::string_view name) {
  const OutputSection& section = layout[id];
  return {.info = {.name = name, .flags = section.flags},
          .type = section.type,
          .alignment = section.alignment,
          .entry_size = section.entry_size,
          .usual_section = id};
}

std::string_view name_for_script(const OpenInput& input, const Contribution& contribution) {
  switch (contribution.content) {
    case Content::common:
      return contribution.output == Id::tbss        ? ".tcommon"
             : contribution.output == Id::large_bss ? "LARGE_COMMON"
                                                    : "COMMON";
    case Content::copy: return contribution.output == Id::bss ? ".dynbss" : ".data.rel.ro";
    case Content::signature: return ".comment";
    default: return input.object->section_name(contribution.index);
  }
}

// A later link has to be able to drop a group by itself, and with it what follows its members.
void mark_for_later_link(const Options& options, const ObjectFile& object, const SectionHeader& header, Piece& piece) {
  const auto is_member = [&](const SectionHeader& section) {
    return (section.flags & SHF_GROUP) != 0 && !options.dissolve_groups;
  };
  piece.stands_alone = is_member(header);
  if ((header.flags & SHF_LINK_ORDER) == 0 || header.link >= object.sections().size()) return;
  piece.leader = object.section_name(header.link);
  piece.stands_alone = piece.stands_alone || is_member(object.sections()[header.link]);
}

void list_contributions_of(const Program& program, const OpenInput& input, Placement& placement,
                           std::vector<Piece>& pieces) {
  const InputSectionInfo origin = section_info_in(program.inputs, input.id);
  for (Contribution& contribution : placement[input.id].contributions) {
    if (placement.layout[contribution.output].is_synthetic) continue;
    Piece piece = piece_like(placement.layout, contribution.output, name_for_script(input, contribution));
    if (contribution.content == Content::section || contribution.content == Content::pooled_section) {
      const SectionHeader& header = input.object->sections()[contribution.index];
      piece.info.flags = header.flags;
      piece.type = header.type;
      piece.entry_size = header.entry_size;
      if (program.options.is_relocatable()) mark_for_later_link(program.options, *input.object, header, piece);
      if (is_kept_apart(program.options, *input.object, contribution.index, false)) piece.stands_alone = true;
    }
    piece.info.archive = origin.archive;
    piece.info.file = origin.file;
    piece.alignment = contribution.alignment();
    piece.input = &input;
    piece.contribution = &contribution;
    pieces.push_back(piece);
  }
}

std::strong_ordering compare(SortKey key, const Piece& a, const Piece& b) {
  const auto priority = [](const Piece& piece) {
    if (!piece.holds(Content::section)) return kDefaultPriority;
    return priority_of(*piece.input->object, piece.contribution->index, Id::init_array);
  };
  switch (key) {
    case SortKey::name: return a.info.name <=> b.info.name;
    case SortKey::alignment: return b.alignment <=> a.alignment;
    case SortKey::init_priority: return std::pair(priority(a), a.info.name) <=> std::pair(priority(b), b.info.name);
    default: return std::strong_ordering::equal;
  }
}

}  // namespace

std::vector<Piece> list_pieces(const Program& program, Placement& placement) {
  const Layout& layout = placement.layout;
  std::vector<Piece> pieces;
  for (const Id id : layout.ids()) {
    if (!layout[id].is_synthetic || ends_file(id) || !layout[id].has_header) continue;
    pieces.push_back(piece_like(layout, id, layout[id].name));
    pieces.back().is_void = !layout[id].present;
  }
  for (const OpenInput* input : program.rendered()) list_contributions_of(program, *input, placement, pieces);
  const u64 inherited = program.options.is_relocatable() ? ~u64{SHF_MERGE | SHF_STRINGS | SHF_GROUP}
                                                         : kAccessFlags | SHF_TLS | program.arch.large_flag;
  for (Piece& piece : pieces) piece.output_flags = piece.info.flags & inherited;
  return pieces;
}

std::set<std::string> other_names_of(const Program& program, const Piece& piece) {
  const std::string_view prefix = program.arch.elf_class.relocation_prefix();
  // Scripts put the symbols by which a static program finds its IFUNC relocations around this name.
  if (piece.usual_section == Id::plt_relocations && !program.is_dynamic) return {concat(prefix, ".iplt")};
  if (piece.usual_section != Id::dynamic_relocations || piece.is_void) return {};
  std::set<std::string> names{concat(prefix, ".got"), concat(prefix, ".bss")};
  for (const OpenInput* input : program.rendered()) {
    const bool in_code = program.inputs[input->id].demands.text_relocations;
    for (u32 i = 1; i < input->states.size() && input->dynamic_relocation_count != 0; i++) {
      const SectionHeader& header = input->object->sections()[i];
      const bool may_hold_some = header.is_allocated() && (in_code || (header.flags & SHF_WRITE) != 0);
      if (input->is_live(i) && may_hold_some && !input->object->relocations(i).empty())
        names.insert(concat(prefix, input->object->section_name(i)));
    }
  }
  return names;
}

// Neighbouring patterns that sort alike are sorted together. Others keep the order in which they are written.
void sort_pieces(const InputSectionRule& rule, std::vector<Piece>& pieces) {
  const auto keys_of = [](const SectionPattern& pattern) {
    return std::tuple(pattern.first_key, pattern.second_key, pattern.reversed);
  };
  std::vector<size_t> batches{0};
  for (size_t i = 1; i < rule.sections.size(); i++) {
    batches.push_back(batches.back() + (keys_of(rule.sections[i]) == keys_of(rule.sections[i - 1]) ? 0 : 1));
  }
  const auto file_of = [&](const Piece& piece) {
    const InputSectionInfo info = rule.sort_files ? piece.info : InputSectionInfo{};
    return std::pair(info.archive.empty() ? info.file : info.archive, info.file);
  };
  const auto batch_of = [&](const Piece& piece) { return batches[piece.pattern - rule.sections.data()]; };
  std::ranges::stable_sort(pieces, [&](const Piece& a, const Piece& b) {
    if (file_of(a) != file_of(b)) return (file_of(a) < file_of(b)) != rule.reverse_files;
    if (batch_of(a) != batch_of(b)) return batch_of(a) < batch_of(b);
    std::strong_ordering order = compare(a.pattern->first_key, a, b);
    if (std::is_eq(order)) order = compare(a.pattern->second_key, a, b);
    return a.pattern->reversed ? std::is_gt(order) : std::is_lt(order);
  });
}

}  // namespace reweld
