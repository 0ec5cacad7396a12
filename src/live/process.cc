#include "process.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "refusal.h"

namespace reweld {

std::shared_ptr<const Image> ImageCache::find(const Process& process, const Mapping& mapping) {
  if (mapping.inode == 0) return nullptr;
  std::weak_ptr<const Image>& found = found_[{mapping.device, mapping.inode}];
  if (!found.expired()) return found.lock();
  std::shared_ptr<const Image> image = added_[mapping.inode].lock();
  if (!image || !process.has_loaded(*image, mapping)) {
    std::optional<File> file = File::try_open(mapping.path, O_RDONLY | O_NONBLOCK);
    // An executable can be opened even once it has lost its name.
    if (!file || file->status().stamp.inode != mapping.inode)
      file = File::try_open(concat("/proc/", process.id(), "/exe"), O_RDONLY);
    if (!file || file->status().stamp.inode != mapping.inode) return nullptr;
    try {
      image = std::make_shared<Image>(*file);
    } catch (const Error&) {
      return nullptr;
    }
    opened_.emplace_back(std::move(*file), image);
  }
  found = image;
  return image;
}

Process::Process(pid_t id, std::vector<Mapping> mappings, ImageCache& images)
    : id_(id), mappings_(std::move(mappings)), images_(images) {
  const std::vector<pid_t> threads = threads_of(id);
  std::optional<File> memory = File::try_open(concat("/proc/", threads.empty() ? id : threads[0], "/mem"), O_RDWR);
  if (!memory) refuse_for_lack_of_access(id);
  memory_ = std::move(*memory);
  memory_.call(concat("the memory of process ", id));
}

u64 process_status(pid_t process, std::string_view name) {
  const std::string text = process_file(process, "status");
  const size_t line = text.find(concat('\n', name, ':'));
  return line == std::string::npos ? 0 : std::strtoull(&text[line + name.size() + 2], nullptr, 10);
}

const Mapping* Process::mapping_at(u64 address) const {
  const auto found = std::ranges::upper_bound(mappings_, address, {}, &Mapping::end);
  return found != mappings_.end() && found->start <= address ? &*found : nullptr;
}

bool Process::has_loaded(const Image& image, const Mapping& mapping) const {
  constexpr u64 kHeaderBytes = 512;
  const u64 start = image.addresses().offset;
  const Bytes header = image.bytes_at(start, kHeaderBytes);
  return std::ranges::equal(header, read(image.bias_of(mapping) + start, header.size()));
}

LoadedImage Process::image_at(u64 address) const {
  const Mapping* mapping = mapping_at(address);
  const std::shared_ptr<const Image> image =
      mapping != nullptr && mapping->is_code ? images_.find(*this, *mapping) : nullptr;
  return {image, image ? image->bias_of(*mapping) : 0};
}

std::vector<u8> Process::read(u64 address, u64 size) const {
  std::vector<u8> bytes(size);
  bytes.resize(std::max<ssize_t>(pread(memory_.descriptor(), bytes.data(), size, static_cast<off_t>(address)), 0));
  return bytes;
}

u64 Process::read_word(u64 address) const {
  const std::vector<u8> bytes = read(address, sizeof(u64));
  if (bytes.size() != sizeof(u64)) refuse("cannot read ", memory_.path());
  return load<u64>(bytes.data());
}

void Process::write(u64 address, Bytes bytes) const {
  // Once the process has ended, this writes nothing and reports no error.
  const ssize_t count = pwrite(memory_.descriptor(), bytes.data(), bytes.size(), static_cast<off_t>(address));
  if (count != static_cast<ssize_t>(bytes.size())) refuse("cannot write to ", memory_.path());
}

void refuse_for_lack_of_access(pid_t process) {
  refuse("process ", process, " cannot be traced: ", std::generic_category().message(errno),
         "; kernel.yama.ptrace_scope must be 0 or 1, a container must allow ptrace, and the program must be dumpable");
}

}  // namespace reweld
