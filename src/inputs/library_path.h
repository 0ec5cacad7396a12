#pragma once

#include <functional>

#include "reweld/inputs/catalog.h"

namespace reweld {

// Where to look for the libraries that a shared library needs.
class LibraryPath {
 public:
  explicit LibraryPath(const Options& options) : options_(options) {}

  // Offers paths until one is accepted. Until then nothing may change `user`, the library that needs `name`.
  void search(const std::string& name, const InputFile& user, const std::function<bool(const std::string&)>& accept);

 private:
  void read_loader_configuration(const std::string& path);

  const Options& options_;
  std::vector<std::string> configuration_files_;
  std::vector<std::string> configured_directories_;
};

}  // namespace reweld
