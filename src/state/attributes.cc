#include "reweld/state/attributes.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "reweld/base/error.h"
#include "reweld/base/text.h"
#include "reweld/state/output_file.h"

namespace reweld {
namespace {

constexpr u32 kOwnersFlags = FS_SECRM_FL | FS_UNRM_FL | FS_SYNC_FL | FS_NODUMP_FL | FS_NOATIME_FL;

u32 all_flags_of(const File& file) {
  u64 flags = 0;
  return ioctl(file.descriptor(), FS_IOC_GETFLAGS, &flags) == 0 ? flags : 0;
}

// For the calls that tell the size of their answer when they are given no room for it.
template <class Call>
std::string answer_of(Call call) {
  std::string answer(std::max<ssize_t>(call(nullptr, 0), 0), '\0');
  if (!answer.empty()) answer.resize(std::max<ssize_t>(call(answer.data(), answer.size()), 0));
  return answer;
}

// The kernel keeps these in step with the content.
bool is_content_digest(std::string_view name) { return name == "security.ima" || name == "security.evm"; }

}  // namespace

FileAttributes attributes_of(const File& file) {
  const FileStatus status = file.status();
  FileAttributes attributes{status.permissions, status.owner, status.group, all_flags_of(file) & kOwnersFlags};
  const std::string names = answer_of([&](char* to, size_t room) { return flistxattr(file.descriptor(), to, room); });
  for (const std::string_view name : split(names, '\0')) {
    if (name.empty() || is_content_digest(name)) continue;
    attributes.extended.emplace(
        name, answer_of([&](char* to, size_t room) { return fgetxattr(file.descriptor(), name.data(), to, room); }));
  }
  return attributes;
}

FileAttributes attributes_of_new_program(const std::string& output) {
  if (const std::optional<File> nameless = File::try_open(directory_of(output), O_TMPFILE | O_WRONLY, kProgramMode))
    return attributes_of(*nameless);
  const Draft named(temporary_beside(output));
  return attributes_of(File(named.path(), O_WRONLY | O_CREAT | O_EXCL, kProgramMode));
}

void set_attributes(const File& file, const FileAttributes& wanted) {
  const FileAttributes found = attributes_of(file);
  if (found == wanted) return;
  // Any of these may be refused where it would change nothing, so only the outcome counts.
  const int descriptor = file.descriptor();
  std::ignore = fchown(descriptor, wanted.owner, wanted.group);
  for (const auto& [name, value] : found.extended) fremovexattr(descriptor, name.c_str());
  for (const auto& [name, value] : wanted.extended) fsetxattr(descriptor, name.c_str(), value.data(), value.size(), 0);
  fchmod(descriptor, wanted.permissions);
  const u64 flags = (all_flags_of(file) & ~kOwnersFlags) | wanted.flags;
  if (found.flags != wanted.flags) ioctl(descriptor, FS_IOC_SETFLAGS, &flags);
  if (attributes_of(file) != wanted) fail("cannot give ", file.path(), " the owner and attributes of a new file");
}

}  // namespace reweld
