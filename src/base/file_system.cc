#include "reweld/base/file_system.h"

#include <linux/magic.h>
#include <sys/vfs.h>

#include "reweld/base/types.h"

namespace reweld {

FileSystem file_system_of(const std::string& path) {
  // Not every version of the kernel's header has these.
  constexpr u32 kZfs = 0x2fc12fc1;
  constexpr u32 kBcachefs = 0xca451a4e;
  constexpr u32 kFuse = 0x65735546;
  constexpr u32 kExfat = 0x2011bab0;

  struct statfs facts {};
  if (statfs(path.c_str(), &facts) != 0) return {};
  switch (static_cast<u32>(facts.f_type)) {
    case EXT4_SUPER_MAGIC:
    case TMPFS_MAGIC:
    case RAMFS_MAGIC: return {.is_local = true, .shows_all_users = true, .overwrites_in_place = true};
    case XFS_SUPER_MAGIC:
    case BTRFS_SUPER_MAGIC:
    case F2FS_SUPER_MAGIC:
    case kZfs:
    case kBcachefs: return {.is_local = true, .shows_all_users = true};
    case OVERLAYFS_SUPER_MAGIC: return {.is_local = true};
    case MSDOS_SUPER_MAGIC:
    case kExfat:
    case kFuse: return {.may_fake_change_times = true};
    default: return {};
  }
}

}  // namespace reweld
