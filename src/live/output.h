#pragma once

#include "patch.h"
#include "reweld/handover/channel.h"

namespace reweld {

// A module in a process, and the update that it has got to.
struct Instance {
  const Module* module = nullptr;
  u64 bias = 0;
  u64 patch = 0;  // Its number; 0 before the first.
  auto operator<=>(const Instance&) const = default;
};

// All that the session knows of a file that is being linked.
class Output {
 public:
  explicit Output(std::string path) : path_(std::move(path)) {}

  // False if the link changed nothing.
  bool take(Message message, ImageCache& images);

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] const NewLink& link() const { return link_; }

  // Whether the mapping is code from an earlier link of the output.
  [[nodiscard]] bool is_older(const Mapping& mapping) const;
  // Empty if the process runs no earlier link. It refuses if there is no telling what the process runs.
  [[nodiscard]] std::optional<Instance> instance_in(const Process& process) const;
  const Version& version_of(const Instance& instance);
  // Refuses if the newest link would have the loader bind a name otherwise than it has for the module.
  void check_dynamic_symbols(const Module& module) const;
  void add_version(const Instance& instance, const Patch& patch, Version version);
  void forget_all_but(const std::set<Instance>& instances);

 private:
  struct Update {
    u64 start = 0;  // Of its patch.
    u64 journal = 0;
    std::unique_ptr<const Version> version;  // Null once no process runs it.
  };

  void keep_old_files_in_use(std::span<File> more);
  void read_objects(Message& message);
  void note_providers(const Module& module, const std::vector<Provider>& providers);

  std::string path_;
  NewLink link_;
  u64 newest_inode_ = 0;
  std::map<u64, File> old_files_;                   // By inode.
  std::map<u64, std::unique_ptr<Module>> modules_;  // By inode.
  std::map<Instance, Update> updates_;
  // By module and symbol. An import stays bound even if the code stops using it, so none is ever dropped.
  std::map<const Module*, std::unordered_map<std::string, std::string>> providers_;
  std::vector<std::string> exported_variables_;  // Of the newest link, if it is an executable.
};

// What the file of the patch with this number is called.
std::string patch_name(u64 number);

}  // namespace reweld
