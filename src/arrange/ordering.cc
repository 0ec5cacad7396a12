// Orders the contributions within their output sections. Each option puts some of them in line, behind those that an
// earlier option chose. The others follow in link order.

#include <algorithm>
#include <map>
#include <random>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "reweld/arrange/arrange.h"
#include "reweld/arrange/call_clusters.h"
#include "reweld/arrange/sections.h"
#include "reweld/arrange/similarity.h"
#include "reweld/elf/llvm_tables.h"
#include "reweld/elf/temporal_profile.h"
#include "reweld/layout/default_layout.h"
#include "reweld/script/lists.h"

namespace reweld {
namespace {

class Orderer {
 public:
  Orderer(const Program& program, Placement& placement, Warnings& warnings)
      : program_(program), arrangement_(program.options.arrangement), placement_(placement), warnings_(warnings) {}

  void run() {
    if (!arrangement_.section_order_file.empty()) follow_section_order(arrangement_.section_order_file);
    if (!arrangement_.symbol_order_file.empty()) follow_symbol_order(arrangement_.symbol_order_file);
    if (arrangement_.sort_by_call_graph) follow_calls();
    if (arrangement_.sort_for_startup) follow_first_calls(arrangement_.startup_profile_file);
    if (arrangement_.group_code || arrangement_.group_data) group_the_rest();
    std::for_each(arrangement_.shuffles.rbegin(), arrangement_.shuffles.rend(), [&](const auto& one) { shuffle(one); });
    if (arrangement_.sort_commons) sort_commons();
    if (ordered_outputs_.empty()) return;
    for_each_contribution([&](const OpenInput&, Contribution& part) {
      if (is_unordered(part) && ordered_outputs_.contains(part.output)) part.priority = kLastPriority;
    });
  }

 private:
  template <class Visit>
  void for_each_contribution(Visit visit) {
    for (const OpenInput* input : program_.rendered()) {
      for (Contribution& part : placement_[input->id].contributions) visit(*input, part);
    }
  }

  // Constructors with a priority keep it.
  static bool is_unordered(const Contribution& part) {
    return part.content == Content::common ? part.priority <= kDefaultPriority : part.priority == kDefaultPriority;
  }

  // The parts of .init and .fini make up one function.
  [[nodiscard]] bool can_move(const Contribution& part) const {
    return (part.content == Content::section || part.content == Content::common) && is_unordered(part) &&
           placement_.layout[part.output].is_allocated() && part.output != SectionId::init &&
           part.output != SectionId::fini;
  }

  void put_in_line(Contribution& part) {
    if (!can_move(part)) return;
    part.priority = ++last_priority_;
    ordered_outputs_.insert(part.output);
  }

  // An incremental link does not order, so an order must not change when constructors run.
  [[nodiscard]] static bool holds_initialisers(const Contribution& part) {
    return part.output == SectionId::preinit_array || part.output == SectionId::init_array ||
           part.output == SectionId::fini_array;
  }

  // Null if the section is not in the output.
  Contribution* contribution_of(SectionRef section) {
    if (section.input == nullptr) return nullptr;
    if (section.input->is_folded(section.section)) section = section.input->twins[section.section];
    InputPlacement& placed = placement_[section.input->id];
    const u32 position = placed.by_section[section.section];
    return position == 0 ? nullptr : &placed.contributions[position - 1];
  }

  void warn(const std::string& path, std::string_view complaint, std::string_view name) {
    if (arrangement_.warn_of_symbol_order)
      warnings_.push_back({InputId::linker, concat(path, ": ", complaint, ": ", name)});
  }

  // For each name, what defines it in the output.
  std::vector<std::vector<Contribution*>> look_up(const std::string& path, std::span<const std::string> names) {
    const std::vector<std::vector<SectionRef>> sections = sections_defining(program_, names);
    std::vector<std::vector<Contribution*>> found(names.size());
    for (size_t i = 0; i < names.size(); i++) {
      for (const SectionRef section : sections[i]) {
        Contribution* part = contribution_of(section);
        if (part != nullptr && !holds_initialisers(*part)) found[i].push_back(part);
      }
      if (!found[i].empty()) continue;
      const std::optional<SymbolId> id = program_.symbols.find(names[i]);
      const bool exists = id && program_.symbols[*id].traits.has_any({Trait::defined, Trait::referenced});
      warn(path,
           !sections[i].empty() ? "cannot order a symbol whose section was dropped"
           : exists             ? "cannot order a symbol that no input section defines"
                                : "no such symbol",
           names[i]);
    }
    return found;
  }

  void follow_symbol_order(const std::string& path) {
    std::vector<std::string> names;
    std::unordered_set<std::string> seen;
    for_each_listed_line(path, [&](std::string_view name) {
      if (!seen.emplace(name).second) return warn(path, "symbol is listed twice", name);
      names.emplace_back(name);
    });
    for (const std::vector<Contribution*>& parts : look_up(path, names)) {
      for (Contribution* part : parts) put_in_line(*part);
    }
  }

  // A pattern counts only for the output section that its input sections go to anyway.
  void follow_section_order(const std::string& path) {
    const std::vector<OutputSectionRule> rules = read_section_order(path);
    std::map<std::string_view, std::vector<const OutputSectionRule*>> rules_by_output;
    for (const OutputSectionRule& rule : rules) rules_by_output[rule.name].push_back(&rule);
    std::map<std::string_view, ScriptMatcher> matchers(rules_by_output.begin(), rules_by_output.end());
    using Key = std::tuple<const OutputSectionRule*, u32, std::string_view, i64, std::string_view>;
    std::vector<std::pair<Key, Contribution*>> matched;
    for_each_contribution([&](const OpenInput& input, Contribution& part) {
      if (part.content != Content::section || !can_move(part) || holds_initialisers(part)) return;
      const ScriptMatch* scripted = program_.script.match(program_.inputs, input, part.index);
      auto matcher = matchers.find(scripted != nullptr ? scripted->output->name : placement_.layout[part.output].name);
      if (matcher == matchers.end()) matcher = matchers.find("");
      InputSectionInfo info = section_info_in(program_.inputs, input.id);
      info.name = input.object->section_name(part.index);
      info.flags = input.object->sections()[part.index].flags;
      const ScriptMatch* match = matcher == matchers.end() ? nullptr : matcher->second.match(info);
      if (match == nullptr) return;
      const SortKey key = match->pattern->first_key;
      matched.emplace_back(
          Key{match->output, match->command, match->rule->sort_files ? info.file : "",
              key == SortKey::alignment ? -part.alignment_log2 : 0, key == SortKey::name ? info.name : ""},
          &part);
    });
    std::ranges::stable_sort(matched, {}, &std::pair<Key, Contribution*>::first);
    for (const auto& [key, part] : matched) put_in_line(*part);
  }

  // The functions that a profile mentions, and their calls.
  struct CallGraph {
    std::vector<Contribution*> functions;
    std::vector<u64> sizes;
    std::vector<WeightedCall> calls;
    std::unordered_map<const Contribution*, u32> numbers;

    u32 number_of(Contribution& function) {
      const auto [found, is_new] = numbers.try_emplace(&function, functions.size());
      if (is_new) sizes.push_back(functions.emplace_back(&function)->size);
      return found->second;
    }

    void add(Contribution* caller, Contribution* callee, u64 count) {
      if (caller != nullptr && callee != nullptr && caller->output == callee->output)
        calls.push_back({number_of(*caller), number_of(*callee), count});
    }
  };

  void add_listed_calls(const std::string& path, CallGraph& graph) {
    const std::vector<ListedCall> calls = read_call_graph(path);
    std::vector<std::string> names;
    std::unordered_map<std::string_view, size_t> positions;
    for (const ListedCall& call : calls) {
      for (const std::string* name : {&call.caller, &call.callee}) {
        if (positions.try_emplace(*name, names.size()).second) names.push_back(*name);
      }
    }
    const std::vector<std::vector<Contribution*>> found = look_up(path, names);
    const auto function_named = [&](const std::string& name) {
      return found[positions[name]].empty() ? nullptr : found[positions[name]].front();
    };
    for (const ListedCall& call : calls)
      graph.add(function_named(call.caller), function_named(call.callee), call.count);
  }

  void follow_calls() {
    CallGraph graph;
    if (!arrangement_.call_graph_file.empty()) add_listed_calls(arrangement_.call_graph_file, graph);
    for (const OpenInput* input : program_.rendered()) {
      if (!input->object) continue;
      for (const ProfiledCall& call : profiled_calls(*input->object)) {
        graph.add(contribution_of(place_of(program_, *input, call.caller)),
                  contribution_of(place_of(program_, *input, call.callee)), call.count);
      }
    }
    for (const u32 function : order_by_calls(graph.sizes, graph.calls)) put_in_line(*graph.functions[function]);
  }

  // The profile also names what has since been inlined or renamed, so nothing is warned of.
  void follow_first_calls(const std::string& path) {
    if (path.empty()) return warn("--bp-startup-sort=function", "an option is missing", "--irpgo-profile");
    std::vector<SectionRef> sections;
    for (const auto& found : sections_defining(program_, functions_by_first_call(path, MappedFile(path).bytes())))
      sections.insert(sections.end(), found.begin(), found.end());
    if (arrangement_.group_startup_code) sections = grouped(sections);
    for (const SectionRef section : sections) {
      Contribution* part = contribution_of(section);
      if (part != nullptr && !holds_initialisers(*part)) put_in_line(*part);
    }
  }

  [[nodiscard]] std::vector<SectionRef> grouped(const std::vector<SectionRef>& sections) const {
    std::vector<Bytes> contents(sections.size());
    std::ranges::transform(sections, contents.begin(),
                           [](SectionRef one) { return one.input->object->contents(one.section); });
    std::vector<SectionRef> result;
    for (const u32 index : order_by_similarity(contents, program_.workers)) result.push_back(sections[index]);
    return result;
  }

  // The program may count on the order within other sections.
  void group_the_rest() {
    std::map<SectionId, std::vector<SectionRef>> by_output;
    for_each_contribution([&](const OpenInput& input, const Contribution& part) {
      const bool is_data =
          part.output == SectionId::rodata || part.output == SectionId::relro_data || part.output == SectionId::data;
      const bool is_wanted =
          part.output == SectionId::text ? arrangement_.group_code : is_data && arrangement_.group_data;
      if (is_wanted && part.content == Content::section && part.size != 0 && can_move(part))
        by_output[part.output].push_back({&input, part.index});
    });
    for (const auto& [output, sections] : by_output) {
      for (const SectionRef section : grouped(sections)) put_in_line(*contribution_of(section));
    }
  }

  // An empty section marks a place, as those of crtbegin.o and crtend.o do.
  void shuffle(const SectionSetting<i64>& seed) {
    std::vector<Contribution*> parts;
    for_each_contribution([&](const OpenInput& input, Contribution& part) {
      if (part.content == Content::section && part.size != 0 && can_move(part) &&
          seed.sections.matches(input.object->section_name(part.index)))
        parts.push_back(&part);
    });
    if (seed.value == -1) {
      std::ranges::reverse(parts);
    } else {
      std::ranges::shuffle(parts, std::mt19937_64(seed.value));
    }
    for (Contribution* part : parts) put_in_line(*part);
  }

  void sort_commons() {
    std::vector<Contribution*> commons;
    for_each_contribution([&](const OpenInput&, Contribution& part) {
      if (part.content == Content::common) commons.push_back(&part);
    });
    const int direction = arrangement_.small_commons_first ? 1 : -1;
    std::ranges::stable_sort(commons, {}, [&](const Contribution* part) { return direction * part->alignment_log2; });
    for (Contribution* part : commons) put_in_line(*part);
  }

  const Program& program_;
  const Arrangement& arrangement_;
  Placement& placement_;
  Warnings& warnings_;
  u32 last_priority_ = kDefaultPriority;
  std::set<SectionId> ordered_outputs_;
};

}  // namespace

Warnings order_sections(const Program& program, Placement& placement) {
  Warnings warnings;
  Orderer(program, placement, warnings).run();
  if (program.options.arrangement.padding_seed) pad_at_random(program, placement);
  return warnings;
}

}  // namespace reweld
