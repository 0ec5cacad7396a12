#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "reweld/base/files.h"
#include "reweld/handover/records.h"

// Each `reweld live` has a *session*: a directory with a socket in it, below one that only its user can enter. A link
// sends a message there and goes on without an answer, so a session that is suspended holds up no build. Files travel
// as descriptors, which keeps them as they are however soon the build replaces them.
namespace reweld {

struct Message {
  std::string output;  // Its real path.
  LinkNews news;
  std::string objects;            // The bytes of those that are handed over.
  std::optional<File> image;      // What the link made, unless there is an obstacle.
  std::optional<File> old_image;  // What the baseline describes.
  // What the output and its images were before the link, as O_PATH. Processes show a file by its inode number, which
  // goes to another file once nothing holds this one.
  std::vector<File> old_files;
};

// A session as links see it.
struct SessionAddress {
  std::string directory;
  pid_t process = 0;
};

// This user's. With none, it costs one system call.
std::vector<SessionAddress> live_sessions();
void send_message(const SessionAddress& session, const Message& message);

// This process's session, for as long as it lives.
class Mailbox {
 public:
  Mailbox();
  Mailbox(const Mailbox&) = delete;
  ~Mailbox();

  [[nodiscard]] const std::string& directory() const { return lock_.path(); }
  // Readable when a message waits.
  [[nodiscard]] int descriptor() const { return socket_.descriptor(); }
  [[nodiscard]] std::optional<Message> receive() const;

 private:
  File lock_;
  File socket_;
};

}  // namespace reweld
