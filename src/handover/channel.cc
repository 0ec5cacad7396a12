#include "reweld/handover/channel.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>

#include "reweld/base/directories.h"
#include "reweld/base/serialization.h"

namespace reweld {
namespace {

// Raise the number whenever a record changes.
constexpr std::string_view kMessageFormat = REWELD_VERSION " 3";
constexpr size_t kMostDescriptors = 6;  // The body, three old files and two images.

// No variable chooses it, since the link may run in any environment.
std::string sessions_root() { return concat("/tmp/reweld-live-", geteuid()); }

bool is_private_directory(const std::string& path) {
  struct stat facts {};
  return lstat(path.c_str(), &facts) == 0 && S_ISDIR(facts.st_mode) && facts.st_uid == geteuid() &&
         (facts.st_mode & (S_IRWXG | S_IRWXO)) == 0;
}

// Its process holds a lock on it.
bool is_abandoned(const std::string& session) {
  const std::optional<File> lock = File::try_open(session, O_RDONLY | O_DIRECTORY);
  return !lock || flock(lock->descriptor(), LOCK_SH | LOCK_NB) == 0;
}

void clear_away(const std::string& session) {
  try {
    remove_tree(session);
  } catch (const Error&) {
    // Another process is removing it too. If not, the next link tries again.
  }
}

File new_socket(const std::string& session) {
  File file = File::adopt(session + "/socket", socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (file.descriptor() < 0) fail_with_errno("create", file.path());
  return file;
}

void use_socket_name(const File& socket, decltype(&connect) use) {
  sockaddr_un address{.sun_family = AF_UNIX};
  socket.path().copy(address.sun_path, sizeof address.sun_path - 1);
  if (use(socket.descriptor(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
    fail_with_errno("reach", socket.path());
}

// One byte, which carries descriptors.
struct Envelope {
  explicit Envelope(size_t descriptors) { header.msg_controllen = CMSG_SPACE(descriptors * sizeof(int)); }
  Envelope(const Envelope&) = delete;

  char byte = 0;
  iovec part{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(kMostDescriptors * sizeof(int))> control{};
  msghdr header{.msg_iov = &part, .msg_iovlen = 1, .msg_control = control.data()};
};

std::vector<File> receive_files(const File& connection) {
  Envelope envelope(kMostDescriptors);
  std::vector<File> files;
  if (recvmsg(connection.descriptor(), &envelope.header, MSG_CMSG_CLOEXEC) <= 0) return files;
  if (cmsghdr* rights = CMSG_FIRSTHDR(&envelope.header)) {
    for (size_t at = 0; CMSG_LEN(at) < rights->cmsg_len; at += sizeof(int))
      files.push_back(File::adopt("a file from the link", load<int>(CMSG_DATA(rights) + at)));
  }
  return files;
}

}  // namespace

std::vector<SessionAddress> live_sessions() {
  const std::string root = sessions_root();
  std::vector<SessionAddress> sessions;
  if (!is_private_directory(root)) return sessions;
  for (const DirectoryEntry& entry : list_directory(root)) {
    const std::string directory = join_path(root, entry.name);
    // It has a socket only once it is locked.
    if (!status_of(directory + "/socket")) continue;
    if (is_abandoned(directory)) {
      clear_away(directory);
    } else {
      sessions.push_back({directory, static_cast<pid_t>(std::strtol(entry.name.c_str(), nullptr, 10))});
    }
  }
  if (sessions.empty()) rmdir(root.c_str());
  return sessions;
}

void send_message(const SessionAddress& session, const Message& message) {
  RecordWriter writer;
  writer(message.output, std::string(kMessageFormat), message.news, message.objects, u64{message.old_files.size()});
  const File body = File::in_memory("a message for reweld live");
  body.write_at(0, writer.bytes());
  std::vector<int> descriptors{body.descriptor()};
  for (const File& file : message.old_files) descriptors.push_back(file.descriptor());
  if (message.image) descriptors.push_back(message.image->descriptor());
  if (message.image && message.old_image) descriptors.push_back(message.old_image->descriptor());

  Envelope envelope(descriptors.size());
  cmsghdr* rights = CMSG_FIRSTHDR(&envelope.header);
  rights->cmsg_len = CMSG_LEN(descriptors.size() * sizeof(int));
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  copy_bytes(CMSG_DATA(rights), bytes_of_all(descriptors));
  const File socket = new_socket(session.directory);
  use_socket_name(socket, connect);
  if (sendmsg(socket.descriptor(), &envelope.header, MSG_NOSIGNAL) < 0) fail_with_errno("write to", socket.path());
}

Mailbox::Mailbox() {
  const std::string root = sessions_root();
  std::string directory;
  // Whoever finds the root empty removes it.
  do {
    mkdir(root.c_str(), S_IRWXU);
    if (status_of(root) && !is_private_directory(root)) fail(root, " is not a private directory of this user");
    directory = concat(root, '/', getpid(), "-XXXXXX");
  } while (mkdtemp(directory.data()) == nullptr && errno == ENOENT && status_of("/tmp"));
  lock_ = File(directory, O_RDONLY | O_DIRECTORY);
  flock(lock_.descriptor(), LOCK_EX);
  socket_ = new_socket(directory);
  use_socket_name(socket_, bind);
  if (listen(socket_.descriptor(), SOMAXCONN) != 0) fail_with_errno("listen on", socket_.path());
}

Mailbox::~Mailbox() {
  clear_away(directory());
  rmdir(sessions_root().c_str());
}

std::optional<Message> Mailbox::receive() const {
  std::vector<File> files;
  while (files.empty()) {
    const File connection = File::adopt(socket_.path(), accept4(socket_.descriptor(), nullptr, nullptr, SOCK_CLOEXEC));
    if (connection.descriptor() < 0) return std::nullopt;
    files = receive_files(connection);
  }
  const std::string body = files[0].read_all();
  RecordReader reader(as_bytes(body));
  Message message;
  std::string format;
  reader(message.output, format);
  if (format != kMessageFormat) {
    message.news.obstacle = "another version of reweld made the link";
    return message;
  }
  u64 old_file_count = 0;
  reader(message.news, message.objects, old_file_count);
  for (File& file : std::span(files).subspan(1)) {
    if (message.old_files.size() < old_file_count) {
      message.old_files.push_back(std::move(file));
    } else {
      (message.image ? message.old_image : message.image) = std::move(file);
    }
  }
  return message;
}

}  // namespace reweld
