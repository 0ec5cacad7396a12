#include "reweld/script/text_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <map>
#include <mutex>

#include "reweld/base/error.h"
#include "reweld/base/files.h"

namespace reweld {

namespace {

// What pipes gave, by device and inode. Like the pipes themselves, it belongs to the process and not to one link.
std::map<std::pair<u64, u64>, std::string> piped_texts;
std::mutex piped_texts_mutex;

std::string read_to_end(const std::string& path) {
  const File file(path, O_RDONLY);
  std::string content;
  std::array<char, 16 * kKiB> buffer;
  while (const ssize_t count = read(file.descriptor(), buffer.data(), buffer.size())) {
    if (count < 0) fail_with_errno("read", path);
    const std::string_view piece(buffer.data(), count);
    content += piece;
    if (piece.find('\0') != std::string_view::npos) break;  // No text, as checked_text will say.
    if (content.size() > kMaxTextSize) fail(path, ": larger than the limit of ", kMaxTextSize / kMiB, " MiB");
  }
  return content;
}

}  // namespace

std::string read_text_file(const std::string& path) {
  const std::optional<FileStatus> status = status_of(path);
  if (!status || status->regular || status->directory || path == "/dev/null") return read_to_end(path);
  const std::lock_guard lock(piped_texts_mutex);
  const std::pair pipe(status->stamp.device, status->stamp.inode);
  if (!piped_texts.contains(pipe)) piped_texts.emplace(pipe, read_to_end(path));
  return piped_texts.at(pipe);
}

bool has_read_from_pipe() { return !piped_texts.empty(); }

std::string_view checked_text(std::string_view path, std::string_view content) {
  if (content.starts_with("\xff\xfe") || content.starts_with("\xfe\xff")) {
    fail(path, ": the file is in UTF-16; save it as UTF-8");
  }
  if (content.find('\0') != std::string_view::npos) fail(path, ": not a text file: it holds a zero byte");
  return content.substr(content.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
}

}  // namespace reweld
