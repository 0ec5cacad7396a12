#include "reweld/inputs/inputs.h"

#include <algorithm>

#include "reweld/base/sorted.h"

namespace reweld {
namespace {

bool is_excluded(const Options& options, const InputFile& file) {
  return !file.archive.empty() && std::ranges::any_of(options.excluded_libraries, [&](const std::string& name) {
    const std::string_view archive = file_name_of(file.archive);
    return name == "ALL" || name == archive;
  });
}

InputKey key_of(const InputFile& file, const Member& member, Hash path, bool excluded) {
  const bool is_library = file.format == FileFormat::shared_library;
  return {.content =
              is_library ? combine(combine(member.content, file.needed_name()), file.indirect ? 1 : 0) : member.content,
          .name = combine(path, std::string_view(file.member_names).substr(member.name_offset, member.name_size)),
          .kind = is_library ? InputKind::shared_library : InputKind::object,
          .lazy = file.lazy,
          .excluded = excluded};
}

}  // namespace

Inputs::Inputs(Catalog catalog, std::vector<Input> before, const Options& options)
    : catalog_(std::move(catalog)), before_(std::move(before)) {
  std::vector<InputKey> now{{.kind = InputKind::linker}};
  std::vector<Source> sources(1);
  now.reserve(before_.size() + 1);
  sources.reserve(now.capacity());
  for (u32 f = 0; f < catalog_.files.size(); f++) {
    const InputFile& file = catalog_.files[f];
    const Hash path = hash_text(file.path);
    const bool excluded = is_excluded(options, file);
    for (u32 m = 0; m < file.members.size(); m++) {
      now.push_back(key_of(file, file.members[m], path, excluded));
      sources.push_back({f, m});
    }
  }

  before_.resize(std::max<size_t>(before_.size(), 1));
  std::vector<InputId> old_ids(before_.size() - std::ranges::count(before_, InputKind::absent, &Input::kind));
  std::vector<InputKey> old_keys(old_ids.size());
  for (u32 id = 0; id < before_.size(); id++) {
    const Input& old = before_[id];
    if (old.kind == InputKind::absent) continue;
    old_ids[old.order] = InputId{id};
    old_keys[old.order] = {old.content, old.name, old.kind, old.lazy, old.excluded};
  }

  const std::vector<u32> matches = match_inputs(old_keys, now);
  in_order_.reserve(matches.size());
  u32 next_unused = index_of(InputId::linker);
  for (const u32 match : matches) {
    while (next_unused < before_.size() && before_[next_unused].kind != InputKind::absent) next_unused++;
    in_order_.push_back(match != kUnmatched ? old_ids[match] : InputId{next_unused++});
  }
  before_.resize(std::max<size_t>(before_.size(), next_unused));
  rows_.resize(before_.size());
  sources_.resize(before_.size());

  for (u32 order = 0; order < now.size(); order++) {
    const InputId id = in_order_[order];
    const InputKey& key = now[order];
    const Input& old = this->before(id);
    sources_[index_of(id)] = sources[order];
    (*this)[id] = {.content = key.content,
                   .name = key.name,
                   .size = key.kind == InputKind::object ? member_of(id).size : 0,
                   .order = order,
                   .kind = key.kind,
                   .lazy = key.lazy,
                   .excluded = key.excluded,
                   .loaded = !key.lazy || old.loaded,
                   .mapped_at_run_time = old.mapped_at_run_time,
                   .demands = old.demands};
    if (is_fresh(id)) fresh_.push_back(id);
  }
  std::ranges::copy_if(old_ids, std::back_inserter(removed_),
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
