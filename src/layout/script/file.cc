// From addresses to segments, and from segments to offsets in the file.
#include <algorithm>
#include <tuple>

#include "machine.h"
#include "reweld/layout/contents.h"

namespace reweld {
namespace {

using Sections = std::vector<OutputSection*>;

u64 memory_size_of(const OutputSection& section) {
  return section.is_thread_local() && !section.is_in_file() ? 0 : section.capacity;
}

// The segment that spans `sections`, which are not empty and have their offsets.
ProgramHeader span_of(u32 type, const Sections& sections) {
  const OutputSection& first = *sections.front();
  ProgramHeader segment{type, 0, first.offset, first.address, first.load_address, 0, 0, 1};
  for (const OutputSection* section : sections) {
    const u64 end = section->address - first.address + (type == PT_TLS ? section->capacity : memory_size_of(*section));
    segment.memory_size = std::max(segment.memory_size, end);
    if (section->is_in_file()) segment.file_size = std::max(segment.file_size, end);
    segment.flags |= section->permissions();
    segment.alignment = std::max(segment.alignment, section->alignment);
  }
  return segment;
}

class FileLayout {
 public:
  FileLayout(const Program& program, const Plan& plan, ScriptMachine& machine, Layout& layout)
      : program_(program),
        plan_(plan),
        machine_(machine),
        layout_(layout),
        headers_(layout[SectionId::file_header]),
        is_paged_(program.options.paging == Paging::paged),
        page_size_(is_paged_ ? program.options.page_size : 1) {}

  void run(const LayoutScript& script) {
    headers_.flags = headers_.address = headers_.load_address = headers_.offset = 0;
    end_ = headers_.capacity = headers_.size;
    layout_.scripted->segments.clear();
    layout_.scripted->lists_all_segments = script.segments.has_value();
    if (script.segments) {
      make_listed_segments(*script.segments);
    } else {
      std::ignore = members_of_segments({});  // Only to refuse a section that names one.
      make_loads(machine_.reads_header_size || !script.replaces_default_layout || !program_.interpreter().empty());
    }
    for (const PlannedSection* planned : plan_.sections()) append(layout_[planned->id]);
    for (const PlannedSection* planned : plan_.sections()) settle_tables(*planned);
    for (const SectionId id : plan_.discarded_tables) append(layout_[id]);
    for (const SectionId id : layout_.ids()) {
      if (ends_file(id) && layout_[id].present) append(layout_[id]);
    }
    layout_.file_size = end_;
  }

 private:
  // The headers go in front of the first section if its page has room, or if they have to be in memory.
  bool load_headers(const OutputSection& first, bool needed) {
    const u64 page_size = program_.options.page_size;
    const u64 room = needed ? std::min(first.address, first.load_address) : first.address % page_size;
    if (room < headers_.size) return false;
    headers_.flags = SHF_ALLOC;
    headers_.address = (first.address - headers_.size) / page_size * page_size;
    headers_.load_address = first.load_address - (first.address - headers_.address);
    return true;
  }

  // As in GNU ld, sections that share a page share a segment, which then has the permissions of them all.
  [[nodiscard]] bool continues(const Sections& load, u32 permissions, const OutputSection& section) const {
    const OutputSection& last = *load.back();
    const u64 page_size = program_.options.page_size;
    const u64 end = last.load_address + memory_size_of(last);
    if (section.load_address - section.address != last.load_address - last.address || section.load_address < end)
      return false;
    if (is_paged_ && (end - 1) / page_size == section.load_address / page_size) return true;
    if (section.load_address / page_size > (end + page_size - 1) / page_size) return false;
    if (memory_size_of(last) != 0 && !last.is_in_file() && section.is_in_file()) return false;
    const u32 wanted = section.permissions();
    return !is_paged_ || ((wanted & ~permissions & PF_W) == 0 && ((wanted ^ permissions) & PF_X) == 0);
  }

  void make_loads(bool needs_headers) {
    Sections sections;
    for (const PlannedSection* planned : plan_.sections()) {
      OutputSection& section = layout_[planned->id];
      if (section.is_allocated() && memory_size_of(section) != 0) sections.push_back(&section);
    }
    std::ranges::stable_sort(sections, {}, &OutputSection::load_address);
    if (is_paged_ && !sections.empty() && load_headers(*sections.front(), needs_headers))
      sections.insert(sections.begin(), &headers_);

    std::vector<Sections> loads;
    u32 permissions = 0;
    for (OutputSection* section : sections) {
      if (loads.empty() || !continues(loads.back(), permissions, *section)) {
        loads.emplace_back();
        permissions = 0;
      }
      loads.back().push_back(section);
      permissions |= section->permissions();
    }
    std::vector<ProgramHeader>& segments = layout_.scripted->segments;
    for (const Sections& load : loads) segments.push_back(place_load(load));
    std::ranges::stable_sort(segments, {}, &ProgramHeader::address);
  }

  ProgramHeader place_load(const Sections& sections) {
    const OutputSection& first = *sections.front();
    u64 alignment = page_size_;
    if (!is_paged_ || program_.options.is_position_independent())
      alignment = std::max(alignment, span_of(PT_LOAD, sections).alignment);
    const u64 offset = &first == &headers_ ? 0 : end_ + (first.address - end_) % alignment;
    for (OutputSection* section : sections) {
      section->offset = offset + (section->address - first.address);
      placed_.insert(section);
    }
    ProgramHeader segment = span_of(PT_LOAD, sections);
    segment.alignment = alignment;
    while ((segment.address - segment.offset) % segment.alignment != 0) segment.alignment /= 2;
    if (program_.options.paging == Paging::unpaged_and_writable) segment.flags |= PF_W;
    end_ = std::max(end_, segment.offset + segment.file_size);
    return segment;
  }

  // A section that names no segments is in those of the section before it.
  [[nodiscard]] std::map<std::string_view, Sections> members_of_segments(const std::vector<SegmentRule>& rules) const {
    std::map<std::string_view, Sections> members{{"NONE", {}}};
    for (const SegmentRule& rule : rules) members[rule.name];
    const std::vector<PlannedSection*> sections = plan_.sections();
    const auto first_named =
        std::ranges::find_if(sections, [](const auto* planned) { return !planned->rule->segments.empty(); });
    if (first_named == sections.end()) return members;
    const OutputSectionRule* giver = (*first_named)->rule;
    for (const PlannedSection* planned : sections) {
      if (!planned->rule->segments.empty()) giver = planned->rule;
      OutputSection& section = layout_[planned->id];
      for (const std::string& name : giver->segments) {
        const auto found = members.find(name);
        if (found == members.end()) fail(giver->where, ": PHDRS lists no segment ", name);
        const auto rule = std::ranges::find(rules, name, &SegmentRule::name);
        if (planned->is_orphan && rule != rules.end() && rule->type != PT_LOAD) continue;
        if (section.size != 0 && section.is_allocated()) found->second.push_back(&section);
      }
    }
    return members;
  }

  ProgramHeader place_listed_load(const SegmentRule& rule, Sections sections) {
    std::ranges::stable_sort(sections, {}, &OutputSection::address);
    if (rule.has_file_header || rule.has_program_headers) {
      if (load_headers(*sections.front(), true)) {
        sections.insert(sections.begin(), &headers_);
      } else {
        machine_.complaints.push_back(
            concat(rule.where, ": there is no room for the headers before ", sections.front()->name));
      }
    }
    return place_load(sections);
  }

  void make_listed_segments(const std::vector<SegmentRule>& rules) {
    std::map<std::string_view, Sections> members = members_of_segments(rules);
    std::vector<ProgramHeader>& segments = layout_.scripted->segments;
    for (const SegmentRule& rule : rules) {
      const bool loads = rule.type == PT_LOAD && !members[rule.name].empty();
      segments.push_back(loads ? place_listed_load(rule, members[rule.name])
                               : ProgramHeader{.type = rule.type, .alignment = 1});
    }
    for (size_t i = 0; i < rules.size(); i++) {
      const SegmentRule& rule = rules[i];
      if (rule.type == PT_PHDR) {
        segments[i] = program_header_segment(program_.arch.elf_class, headers_, rules.size());
      } else if (rule.type != PT_LOAD && !members[rule.name].empty()) {
        for (OutputSection* section : members[rule.name]) append(*section);
        segments[i] = span_of(rule.type, members[rule.name]);
      }
      if (rule.flags) segments[i].flags = machine_.value_of(*rule.flags, rule.where).value;
      if (rule.load_address) segments[i].load_address = machine_.value_of(*rule.load_address, rule.where).value;
    }
  }

  // For what no segment loads.
  void append(OutputSection& section) {
    if (!placed_.insert(&section).second) return;
    section.capacity = section.visible_size();
    if (section.capacity != 0 && section.is_in_file()) end_ = align_up(end_, section.alignment);
    section.offset = end_;
    if (section.is_in_file()) end_ += section.capacity;
  }

  void settle_tables(const PlannedSection& planned) {
    const OutputSection& host = layout_[planned.id];
    for (const SectionId id : planned.tables) {
      OutputSection& table = layout_[id];
      table.load_address = host.load_address + (table.address - host.address);
      table.offset = host.offset + (table.address - host.address);
      table.relro = host.relro;
      // A table is written whatever it is in, so in NOLOAD it needs bytes of its own.
      if (!host.is_in_file() && table.present) append(table);
    }
  }

  const Program& program_;
  const Plan& plan_;
  ScriptMachine& machine_;
  Layout& layout_;
  OutputSection& headers_;
  bool is_paged_;
  u64 page_size_;
  u64 end_ = 0;
  std::set<const OutputSection*> placed_;
};

}  // namespace

void lay_out_file(const Program& program, const LayoutScript& script, const Plan& plan, ScriptMachine& machine,
                  Layout& layout) {
  FileLayout(program, plan, machine, layout).run(script);
}

}  // namespace reweld
