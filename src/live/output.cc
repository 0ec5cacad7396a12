#include "output.h"

#include <unistd.h>

#include <algorithm>

#include "commit.h"
#include "refusal.h"
#include "reweld/base/demangle.h"

namespace reweld {

std::string patch_name(u64 number) { return concat("patch-", number, ".so"); }

bool Output::take(Message message, ImageCache& images) {
  LinkNews& news = message.news;
  keep_old_files_in_use(message.old_files);
  newest_inode_ = 0;
  if (!message.image) {
    link_.news.obstacle = news.obstacle;
    return true;
  }
  newest_inode_ = message.image->status().stamp.inode;
  const Hash previous =
      news.baseline.empty() || link_.news.digest != Hash{} ? link_.news.digest : news.baseline[0].digest;
  const bool has_changed = news.digest != previous || !link_.news.obstacle.empty();
  if (message.old_image) {
    std::unique_ptr<Module>& module = modules_[message.old_image->status().stamp.inode];
    if (!module) module = std::make_unique<Module>(*message.old_image, std::move(news.baseline.at(0)));
    images.add(module->image());
    note_providers(*module, module->baseline().providers);
  }
  read_objects(message);
  news.handed.clear();
  news.baseline.clear();
  link_.news = std::move(news);
  return has_changed;
}

// The others would only take up disk space.
void Output::keep_old_files_in_use(std::span<File> more) {
  for (File& file : more) old_files_.try_emplace(file.status().stamp.inode, std::move(file));
  std::map<u64, File> in_use;
  for (const pid_t process : descendants_of(getpid())) {
    for (const Mapping& mapping : mappings_of(process)) in_use.insert(old_files_.extract(mapping.inode));
  }
  old_files_ = std::move(in_use);
}

// At once, because the next link patches the image if nobody has it open.
void Output::read_objects(Message& message) {
  std::set<Hash> roles;
  for (const LinkedObject& object : message.news.objects) roles.insert(object.role);
  std::erase_if(link_.objects, [&](const auto& entry) { return !roles.contains(entry.first); });
  std::erase_if(link_.obstacles, [&](const auto& entry) { return !roles.contains(entry.first); });

  const Image image(*message.image);
  const DebugInfo debug_info(image);
  for (HandedObject& handed : message.news.handed) {
    const Hash role = handed.role;
    try {
      std::string bytes = message.objects.substr(handed.bytes.offset, handed.bytes.size);
      DebugFacts facts = debug_info.read(handed.place.debug_units);
      link_.objects[role] = std::make_shared<NewObject>(std::move(handed), std::move(bytes), std::move(facts));
    } catch (const Error& error) {
      link_.obstacles[role] = error.what();
    }
  }
  link_.undefined.clear();
  exported_variables_.clear();
  const bool is_executable = image.is_executable();
  const SectionHeader table = image.section(".dynsym");
  for (const ElfSymbol& symbol : image.symbols(table)) {
    if (symbol.is_undefined()) link_.undefined.insert(hash_text(image.name_of(table, symbol)));
    if (is_executable && !symbol.is_undefined() && symbol.type() == STT_OBJECT)
      exported_variables_.emplace_back(image.name_of(table, symbol));
  }
}

void Output::note_providers(const Module& module, const std::vector<Provider>& providers) {
  auto& known = providers_[&module];
  for (const Provider& provider : providers) known.try_emplace(provider.symbol, provider.source);
}

void Output::check_dynamic_symbols(const Module& module) const {
  const auto& known = providers_.at(&module);
  for (const Provider& provider : link_.news.providers) {
    const auto first = known.find(provider.symbol);
    if (first != known.end() && first->second != provider.source)
      refuse(demangle(provider.symbol), " now comes from ", file_name_of(provider.source),
             ", but the program is bound to that of ", file_name_of(first->second));
  }
  // The library that caused the export could not find the variable, and so has or would get one of its own.
  for (const std::string& name : exported_variables_) {
    if (module.image()->export_address(name) != 0) continue;
    const GlobalPlace* place = module.global(hash_text(name));
    if (place != nullptr && place->origin == Origin::object && !module.image()->is_constant(place->address))
      refuse("a library has begun to share ", demangle(name), ", which the running program does not export");
  }
}

bool Output::is_older(const Mapping& mapping) const {
  if (!mapping.is_code || mapping.inode == newest_inode_) return false;
  if (modules_.contains(mapping.inode)) return true;
  // A process may have started from a link whose message is still on its way.
  return (mapping.path == path_ || old_files_.contains(mapping.inode)) &&
         status_of(path_).value_or(FileStatus{}).stamp.inode != mapping.inode;
}

std::optional<Instance> Output::instance_in(const Process& process) const {
  std::optional<Instance> found;
  for (const Mapping& mapping : process.mappings()) {
    if (!is_older(mapping)) continue;
    if (!link_.news.obstacle.empty()) refuse(link_.news.obstacle);
    const auto module = modules_.find(mapping.inode);
    if (module == modules_.end())
      refuse("the running ", file_name_of(path_), " is not from the previous incremental link");
    const Image& image = *module->second->image();
    if (!process.has_loaded(image, mapping)) continue;
    const Instance instance{module->second.get(), image.bias_of(mapping)};
    if (found && *found != instance) refuse("process ", process.id(), " has loaded ", file_name_of(path_), " twice");
    found = instance;
  }
  if (!found) return found;
  // A fork has the patches that its parent had, and the newest one that it runs says which version that is.
  for (auto newer = updates_.end(); newer != updates_.begin();) {
    const auto& [instance, update] = *--newer;
    if (instance.module != found->module || instance.bias != found->bias || instance.patch == 0) continue;
    const Mapping* mapping = process.mapping_at(update.start);
    if (mapping != nullptr && file_name_of(mapping->path) == patch_name(instance.patch) &&
        is_committed(process, update.journal))
      return instance;
  }
  return found;
}

const Version& Output::version_of(const Instance& instance) {
  std::unique_ptr<const Version>& version = updates_[instance].version;
  if (!version && instance.patch != 0) refuse("a process has turned up that missed an update");
  if (!version) version = std::make_unique<Version>(instance.module->first_version());
  return *version;
}

void Output::add_version(const Instance& instance, const Patch& patch, Version version) {
  Update& update = updates_[instance];
  update.version = std::make_unique<Version>(std::move(version));
  note_providers(*instance.module, link_.news.providers);
  if (!patch.image) return;
  update.start = patch.image->addresses().offset;
  update.journal = patch.journal;
}

// A version that is dropped leaves its mark, so that a process which turns out to run it is not taken for an older one.
void Output::forget_all_but(const std::set<Instance>& instances) {
  for (auto& [instance, update] : updates_) {
    if (!instances.contains(instance)) update.version.reset();
  }
  std::erase_if(modules_, [&](const auto& entry) {
    const Module* module = entry.second.get();
    if (entry.first == newest_inode_ || std::ranges::count(instances, module, &Instance::module) != 0) return false;
    std::erase_if(updates_, [&](const auto& update) { return update.first.module == module; });
    providers_.erase(module);
    return true;
  });
}

}  // namespace reweld
