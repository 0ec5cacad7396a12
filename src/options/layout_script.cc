#include "reweld/options/layout_script.h"

namespace reweld {

bool FilePattern::matches(std::string_view archive_path, std::string_view name) const {
  if (archive && (archive->pattern().empty() != archive_path.empty() || !archive->matches(archive_path))) return false;
  return file.matches(name);
}

}  // namespace reweld
