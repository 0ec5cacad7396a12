#pragma once

#include "module.h"
#include "pause.h"

namespace reweld {

// Has the process's own dynamic loader find symbols and load patches, so that unwinders and debuggers know of them.
// The calls seem to come from the module, and so search what it would.
class Loader {
 public:
  Loader(Process& process, const Module& module, u64 bias);

  [[nodiscard]] Process& process() const { return process_; }
  // Where `divert` can send threads, once a call has been made.
  [[nodiscard]] u64 detour() const { return detour_; }

  [[nodiscard]] const std::string& dynamic_loader() const { return dynamic_loader_.path; }

  // 0 if there is none. `scope` is the handle of a library, or 0 for wherever the module would look.
  u64 find(const Binding& binding, u64 scope = 0);
  // Returns its handle. This runs its constructors, which cannot be taken back.
  u64 load_library(const std::string& library);
  // The start of `size` unused bytes that 32 bits reach from the module and from its other patches.
  [[nodiscard]] u64 free_addresses(u64 size, u64 alignment) const;
  void load(const Image& patch);

 private:
  void find_c_library();
  u64 call(std::string_view function, std::vector<std::variant<u64, std::string>> arguments);
  [[nodiscard]] bool can_make_call(const StoppedThread& thread) const;
  u64 open(const std::string& library, u64 flags);

  Process& process_;
  Extent module_;
  u64 detour_;
  LoadedImage c_library_;
  Mapping dynamic_loader_;
};

}  // namespace reweld
