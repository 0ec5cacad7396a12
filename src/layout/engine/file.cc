// From addresses to segments, and from segments to offsets in the file.
#include <algorithm>
#include <tuple>

#include "machine.h"
#include "reweld/layout/segments.h"

namespace reweld {
namespace {

class FileLayout {
 public:
  FileLayout(const Program& program, const Plan& plan, ScriptMachine& machine, Layout& layout)
      : program_(program),
        plan_(plan),
        machine_(machine),
        layout_(layout),
        headers_(layout[SectionId::file_header]),
        is_paged_(program.options.paging == Paging::paged) {}

  void run(const LayoutScript& script) {
    if (!plan_.is_default) {
      headers_.flags = 0;
      headers_.address = headers_.load_address = {};
      headers_.capacity = headers_.size;
    }
    end_ = FileOffset{headers_.size};
    for (OutputSection& section : layout_.sections) section.segment = 0;
    if (script.segments && !program_.options.is_relocatable()) {
      make_listed_segments(*script.segments);
    } else if (!program_.options.is_relocatable()) {
      std::ignore = members_of_segments({});  // Only to refuse a section that names one.
      make_loads(machine_.reads_header_size || !script.replaces_default_layout || !program_.interpreter().empty());
    }
    place_the_rest();
    layout_.file_size = raw(end_);
  }

 private:
  // The headers go in front of the first section if its page has room, or if they have to be in memory.
  bool load_headers(const OutputSection& first, bool needed) {
    const u64 page_size = program_.options.page_size;
    const u64 room = needed ? raw(std::min(first.address, first.load_address)) : raw(first.address) % page_size;
    if (room < headers_.size) return false;
    headers_.flags = SHF_ALLOC;
    headers_.address = Address{raw(first.address - headers_.size) / page_size * page_size};
    headers_.load_address = first.load_address - (first.address - headers_.address);
    return true;
  }

  void make_loads(bool needs_headers) {
    Sections sections;
    for (const PlannedSection* planned : plan_.sections()) {
      OutputSection& section = layout_[planned->id];
      if (takes_room(layout_, section) && section.takes_addresses()) sections.push_back(&section);
    }
    std::ranges::stable_sort(sections, {}, &OutputSection::load_address);
    if (is_paged_ && !plan_.is_default && !sections.empty() && load_headers(*sections.front(), needs_headers))
      sections.insert(sections.begin(), &headers_);
    for (const Sections& load : group_into_loads(program_.options, sections)) place_load(load);
  }

  // The loader maps pages, so a segment's offset has to equal its address modulo the page size.
  void place_load(const Sections& sections) {
    const OutputSection& first = *sections.front();
    u64 alignment = is_paged_ ? program_.options.page_size : 1;
    for (const OutputSection* section : sections) {
      if (!is_paged_ || plan_.is_default || program_.options.is_position_independent())
        alignment = std::max(alignment, section->is_thread_local() ? layout_.thread_alignment() : section->alignment);
    }
    const FileOffset start = &first == &headers_ ? FileOffset{} : end_ + (raw(first.address) - raw(end_)) % alignment;
    end_ = std::max(end_, start);
    load_count_++;
    const OutputSection* previous = nullptr;
    for (OutputSection* section : sections) {
      section->segment = load_count_;
      const bool is_mapped = section->is_in_file() || previous == nullptr;
      put(*section, is_mapped ? start + (section->address - first.address) : offset_behind(*previous, *section));
      if (section->takes_addresses()) previous = section;
    }
  }

  // For a section with no bytes in the file. Tools expect its offset in step with its address.
  [[nodiscard]] FileOffset offset_behind(const OutputSection& previous, const OutputSection& section) const {
    if (!previous.is_in_file()) return previous.offset;
    const u64 gap = section.address - (previous.address + previous.capacity);
    return previous.offset + previous.capacity + (plan_.is_default || gap <= program_.options.page_size ? gap : 0);
  }

  void put(OutputSection& section, FileOffset offset) {
    placed_.insert(&section);
    section.offset = offset;
    // The default layout leaves the padding before zeros in the file.
    if (section.is_in_file() || plan_.is_default)
      end_ = std::max(end_, offset + (section.is_in_file() ? section.capacity : 0));
  }

  void place_the_rest() {
    const OutputSection* previous = nullptr;
    for (const PlannedSection* planned : plan_.sections()) {
      OutputSection& section = layout_[planned->id];
      if (section.segment != 0) {
        previous = &section;
      } else if (previous != nullptr && section.present && section.is_allocated() &&
                 (section.capacity == 0 || !section.takes_addresses())) {
        put(section, offset_behind(*previous, section));
      } else {
        append(section);
      }
      settle_tables(*planned);
    }
    for (const SectionId id : plan_.discarded_tables) {
      layout_[id].capacity = layout_[id].visible_size();
      append(layout_[id]);
    }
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
    place_load(sections);
    return segment_spanning(PT_LOAD, sections, program_.options);
  }

  void make_listed_segments(const std::vector<SegmentRule>& rules) {
    std::map<std::string_view, Sections> members = members_of_segments(rules);
    std::vector<ProgramHeader>& segments = layout_.scripted.segments.emplace();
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
        segments[i] = segment_spanning(rule.type, members[rule.name], program_.options);
      }
      if (rule.flags) segments[i].flags = machine_.value_of(*rule.flags, rule.where).value;
      if (rule.load_address) segments[i].load_address = machine_.value_of(*rule.load_address, rule.where).value;
    }
  }

  // For what no segment loads.
  void append(OutputSection& section) {
    if (placed_.contains(&section)) return;
    put(section, section.present || section.capacity != 0 ? align_up(end_, section.alignment) : end_);
  }

  void settle_tables(const PlannedSection& planned) {
    const OutputSection& host = layout_[planned.id];
    for (const SectionId id : planned.tables) {
      OutputSection& table = layout_[id];
      table.load_address = host.load_address + (table.address - host.address);
      table.offset = host.offset + (table.address - host.address);
      table.relro = host.relro;
      if (id == planned.sole_table) table.segment = host.segment;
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
  FileOffset end_{};
  u32 load_count_ = 0;
  std::set<const OutputSection*> placed_;
};

}  // namespace

void lay_out_file(const Program& program, const LayoutScript& script, const Plan& plan, ScriptMachine& machine,
                  Layout& layout) {
  FileLayout(program, plan, machine, layout).run(script);
}

}  // namespace reweld
