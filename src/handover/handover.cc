#include "reweld/handover/handover.h"

#include <fcntl.h>

#include <algorithm>
#include <set>

#include "linked_output.h"
#include "reweld/base/directories.h"
#include "reweld/base/serialization.h"
#include "reweld/base/terminal.h"
#include "reweld/handover/process_tree.h"
#include "reweld/state/database.h"

namespace reweld {
namespace {

// What a session was last told of an output. It is kept in the session's directory.
struct LastNews {
  Hash digest;
  std::vector<LinkedObject> objects;

  static void fields(auto& self, auto& visit) { visit(self.digest, self.objects); }
};

std::string last_news_path(const SessionAddress& session, const std::string& output) {
  return concat(session.directory, "/told-", hex(hash_text(output).low));
}

LastNews read_last_news(const std::string& path) {
  LastNews news;
  if (status_of(path)) RecordReader(as_bytes(read_file(path)))(news);
  return news;
}

void write_last_news(const std::string& path, const LastNews& news) {
  RecordWriter writer;
  writer(news);
  write_file(path + ".new", as_text(writer.bytes()));

  move_file(path + ".new", path);
}

File reopen(const File& file, int flags) { return {path_of_descriptor(file), flags}; }

template <class Predicate>
bool runs_code_from(const SessionAddress& session, Predicate is_wanted) {
  return std::ranges::any_of(descendants_of(session.process), [&](pid_t process) {
    return std::ranges::any_of(mappings_of(process),
                               [&](const Mapping& mapping) { return mapping.is_code && is_wanted(mapping); });
  });
}

std::string obstacle_in(const Options& options) {
  if (options.strip != Strip::nothing) return "the link strips debug information; leave out -s and -S";
  if (options.discard_locals == DiscardLocals::all || options.retained_symbols)
    return "the link drops the symbols of static variables; leave out -x and --retain-symbols-file";
  return "";
}

// An object that this link did not open keeps its role. `was_open` is null if `last` is not of the previous link.
void describe_link(const LinkedOutput& output, const LastNews& last, const std::vector<bool>* was_open,
                   Message& message) {
  if (output.machine() != EM_X86_64) fail("live updates are for x86-64 only");
  std::set<Hash> told;
  std::map<Hash, std::optional<Hash>> role_by_content;  // Empty for twins.
  for (const LinkedObject& object : last.objects) {
    told.insert(object.role);
    if (!role_by_content.try_emplace(object.content, object.role).second) role_by_content[object.content].reset();
  }
  LinkNews& news = message.news;
  news.digest = output.layout().digest;
  news.options = output.options();
  news.providers = output.providers();
  for (const InputId id : output.objects()) {
    const Input& input = output.input(id);
    const bool is_closed = was_open != nullptr && (index_of(id) >= was_open->size() || !(*was_open)[index_of(id)]);
    const std::optional<Hash> old_role = is_closed ? role_by_content[input.content] : std::nullopt;
    const Hash role = old_role ? *old_role : output.role_of(id);
    news.objects.push_back({input.content, input.name, role});
    if (!last.objects.empty() && told.insert(role).second)
      news.handed.push_back(output.hand_over(id, role, message.objects));
  }
}

}  // namespace

Handover::Handover(const Options& options) : options_(options) {
  for (const SessionAddress& session : live_sessions()) listeners_.push_back({session});
  if (listeners_.empty()) return;
  output_ = join_path(resolved_path(directory_of(options.output)), file_name_of(options.output));
  const auto hold = [&](const std::string& path) {
    if (std::optional<File> file = File::try_open(path, O_PATH)) old_files_.push_back(std::move(*file));
  };
  hold(output_);
  for (const std::string_view image : kImageFileNames) hold(join_path(state_directory_of(output_), image));
}

void Handover::note_previous_link(const StateDirectory& directory, const Seal& seal, const Store& store) {
  if (listeners_.empty()) return;
  const u64 inode = seal.images[seal.current].inode;
  for (Listener& listener : listeners_) {
    listener.runs_previous_link =
        runs_code_from(listener.session, [&](const Mapping& mapping) { return mapping.inode == inode; });
  }
  Layout layout;
  layout.load(store);
  previous_digest_ = layout.digest;
  if (std::ranges::none_of(listeners_, &Listener::runs_previous_link)) return;
  old_image_ = File::try_open(directory.path_of(kImageFileNames[seal.current]), O_RDONLY);
  if (!old_image_) return;
  baseline_ = LinkedOutput(store).baseline();
  baseline_->is_library = options_.is_shared_library();
}

void Handover::note_open_inputs(const Program& program) {
  if (listeners_.empty()) return;
  was_open_.assign(program.inputs.size(), false);
  for (const OpenInput* input : program.rendered()) was_open_[index_of(input->id)] = true;
}

void Handover::finish(const StateDirectory* directory, const std::string& reason) {
  std::set<u64> old_inodes;
  for (const File& file : old_files_) old_inodes.insert(file.status().stamp.inode);
  const auto is_output = [&](const Mapping& mapping) {
    return mapping.path == output_ || old_inodes.contains(mapping.inode);
  };
  for (const Listener& listener : listeners_) {
    const SessionAddress& session = listener.session;
    if (!listener.runs_previous_link && !status_of(last_news_path(session, output_)) &&
        !runs_code_from(session, is_output))
      continue;
    try {
      tell(listener, directory, reason);
    } catch (const Error& error) {
      if (status_of(session.directory)) print_note(concat("warning: `reweld live` was not told: ", error.what()));
    }
  }
}

void Handover::tell(const Listener& listener, const StateDirectory* directory, const std::string& reason) {
  const std::string path = last_news_path(listener.session, output_);
  LastNews last = read_last_news(path);
  Message message{.output = output_};
  LinkNews& news = message.news;
  for (const File& file : old_files_) message.old_files.push_back(reopen(file, O_PATH));
  news.obstacle = directory != nullptr ? obstacle_in(options_) : concat("the link kept no state: ", reason);
  if (listener.runs_previous_link && baseline_) {
    news.baseline.push_back(*baseline_);
    message.old_image = reopen(*old_image_, O_RDONLY);
    // If the session was last told of another link, the changes count from the one that its processes run.
    if (last.digest != previous_digest_) last = {previous_digest_, baseline_->objects};
  }
  try {
    if (news.obstacle.empty()) {
      const Database database(directory->path_of(kDatabaseFileName));
      describe_link(LinkedOutput(database), last, last.digest == previous_digest_ ? &was_open_ : nullptr, message);
      message.image.emplace(options_.output, O_RDONLY);
    }
  } catch (const Error& error) {
    news.obstacle = error.what();
  }
  send_message(listener.session, message);
  if (news.obstacle.empty()) write_last_news(path, {news.digest, news.objects});
}

}  // namespace reweld
