#pragma once

#include <functional>

#include "plan.h"
#include "process.h"

// The loader binds each name once, to the first module that defines it, and knows nothing of updates. So an update that
// is sound for its own module may still leave the process bound otherwise than a restart would.
namespace reweld {

// A module that the session has seen linked, and the version of it that the process runs.
struct UpdatedModule {
  std::string name;
  const Module* module = nullptr;
  u64 bias = 0;
  const Version* version = nullptr;

  // The process keeps what a link has removed, but that does not count.
  [[nodiscard]] bool defines(Hash key) const;
};

// The other modules of the process that a plan is for. Most updates concern none, so they are read when first needed.
class Neighbours {
 public:
  Neighbours(Plan& plan, const Process& process, std::string path,
             std::function<std::vector<UpdatedModule>()> find_updated)
      : plan_(plan), process_(process), path_(std::move(path)), find_updated_(std::move(find_updated)) {}

  // Refuses if a restart would bind some name to another definition. `look_up` asks the loader.
  void check_bindings(const std::function<u64(const Binding&)>& look_up);
  // Where the executable has its copy of a library's data, which all modules then use.
  std::optional<u64> copy_of(Extent data);
  // What a module has gained since it was loaded. 0 if none has.
  u64 find_in_updates(Hash key);
  // Refuses if the address is that of a definition which its module no longer has.
  void require_current(const Binding& binding, u64 address);

 private:
  struct Neighbour : LoadedImage {
    std::string name;
  };
  struct Copy {
    Extent extent;
    std::string_view symbol;
  };

  const std::vector<Neighbour>& all();
  const std::vector<UpdatedModule>& updated();
  const Neighbour* user_of(std::string_view symbol);
  const Neighbour* definer_of(std::string_view symbol);
  [[nodiscard]] bool needs_module(const Neighbour& neighbour) const;
  void find_copies();
  void check_newcomer(const NewObject& object, const Piece& piece, u32 symbol);
  void check_removals();

  Plan& plan_;
  const Process& process_;
  std::string path_;
  std::function<std::vector<UpdatedModule>()> find_updated_;
  std::optional<std::vector<Neighbour>> all_;
  std::optional<std::vector<UpdatedModule>> updated_;
  std::optional<std::map<u64, Copy>> copies_;  // By the address of the original.
};

}  // namespace reweld
