#include "reweld/inputs/inputs.h"

#include <algorithm>

#include "reweld/base/sorted.h"

namespace reweld {
namespace {

constexpr size_t kInputsForThreads = 2000;

bool is_excluded(const Options& options, const InputFile& file) {
  return !file.archive.empty() && std::ranges::any_of(options.excluded_libraries, [&](const std::string& name) {
    const std::string_view archive = file_name_of(file.archive);
    return name == "ALL" || name == archive;
  });
}

// A library's effect on a link also depends on how it was found, and on which files its DT_NEEDED entries mean.
Hash content_of_library(const Catalog& catalog, const InputFile& file) {
  Hash content = combine(combine(file.members[0].content, file.needed_name()), file.indirect ? 1 : 0);
  for (const std::string& name : file.dynamic().needed) content = combine(content, catalog.library_for(name));
  return content;
}

InputKey key_of(const Catalog& catalog, const InputFile& file, const Member& member, Hash path, bool excluded) {
  const bool is_library = file.format == FileFormat::shared_library;
  return {.content = is_library ? content_of_library(catalog, file) : member.content,
          .name = combine(path, std::string_view(file.member_names).substr(member.name_offset, member.name_size)),
          .kind = is_library ? InputKind::shared_library : InputKind::object,
          .lazy = file.lazy,
          .excluded = excluded};
}

}  // namespace

Inputs::Listing<Inputs::Source> Inputs::list_catalog(const Options& options) const {
  Listing<Source> now{{{.kind = InputKind::linker}}, {{}}};
  now.keys.reserve(before_.size() + 1);
  now.origins.reserve(before_.size() + 1);
  for (u32 f = 0; f < catalog_.files.size(); f++) {
    const InputFile& file = catalog_.files[f];
    const Hash path = hash_text(file.path);
    const bool excluded = is_excluded(options, file);
    for (u32 m = 0; m < file.members.size(); m++) {
      now.keys.push_back(key_of(catalog_, file, file.members[m], path, excluded));
      now.origins.push_back({f, m});
    }
  }
  return now;
}

Inputs::Listing<InputId> Inputs::list_previous_link() const {
  const size_t count = before_.size() - std::ranges::count(before_, InputKind::absent, &Input::kind);
  Listing<InputId> old{std::vector<InputKey>(count), std::vector<InputId>(count)};
  for (u32 id = 0; id < before_.size(); id++) {
    const Input& input = before_[id];
    if (input.kind == InputKind::absent) continue;
    old.keys[input.order] = {input.content, input.name, input.kind, input.lazy, input.excluded};
    old.origins[input.order] = InputId{id};
  }
  return old;
}

Inputs::Inputs(Catalog catalog, std::vector<Input> before, const Options& options, const Workers& workers)
    : catalog_(std::move(catalog)), before_(std::move(before)) {
  const Workers& helpers = workers.only_if(before_.size() >= kInputsForThreads);
  before_.resize(std::max<size_t>(before_.size(), 1));
  Listing<Source> now;
  Listing<InputId> old;
  helpers.side_by_side({[&] { now = list_catalog(options); }, [&] { old = list_previous_link(); },
                        [&] { rows_.resize(before_.size()); }});

  const std::vector<u32> matches = match_inputs(old.keys, now.keys);
  in_order_.reserve(matches.size());
  u32 next_unused = index_of(InputId::linker);
  const auto take_unused_id = [&] {
    while (next_unused < before_.size() && before_[next_unused].kind != InputKind::absent) next_unused++;
    return InputId{next_unused++};
  };
  for (size_t order = 0; order < matches.size(); order++) {
    const u32 match = matches[order];
    in_order_.push_back(match != kUnmatched ? old.origins[match] : take_unused_id());
    if (match == kUnmatched || old.keys[match].content != now.keys[order].content) fresh_.push_back(in_order_.back());
  }
  before_.resize(std::max<size_t>(before_.size(), next_unused));
  rows_.resize(before_.size());
  sources_.resize(before_.size());

  helpers.for_each_in_batches<1024>(in_order_.size(), [&](size_t order) {
    const InputId id = in_order_[order];
    const InputKey& key = now.keys[order];
    const Input& earlier = this->before(id);
    sources_[index_of(id)] = now.origins[order];
    (*this)[id] = {.content = key.content,
                   .name = key.name,
                   .size = key.kind == InputKind::object ? member_of(id).size : 0,
                   .order = static_cast<u32>(order),
                   .kind = key.kind,
                   .lazy = key.lazy,
                   .excluded = key.excluded,
                   .loaded = !key.lazy || earlier.loaded,
                   .mapped_at_run_time = earlier.mapped_at_run_time,
                   .demands = earlier.demands};
  });
  std::ranges::copy_if(old.origins, std::back_inserter(removed_),
                       [&](InputId id) { return (*this)[id].kind == InputKind::absent; });
}

Bytes Inputs::content_of(InputId id) const {
  return file_of(id).content().subspan(member_of(id).offset, member_of(id).size);
}

std::vector<std::string> Inputs::describe_missing_libraries() const {
  std::vector<std::string> texts;
  if (catalog_.missing_libraries.empty()) return texts;
  for (const InputId id : in_order_) {
    if ((*this)[id].kind != InputKind::object || !(*this)[id].loaded) continue;
    const u32 member = sources_[index_of(id)].member;
    for (const DependentLibrary& library :
         with_key(file_of(id).dependent_libraries, member, &DependentLibrary::member)) {
      if (catalog_.missing_libraries.contains(library.name))
        texts.push_back(describe_missing_library(library.name, name_of(id)));
    }
  }
  return texts;
}

std::string Inputs::name_of(InputId id) const {
  return id == InputId::linker ? "the command line" : file_of(id).name_of(member_of(id));
}

}  // namespace reweld
