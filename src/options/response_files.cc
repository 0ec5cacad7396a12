#include <algorithm>

#include "reweld/base/error.h"
#include "reweld/base/files.h"
#include "reweld/options/command_line.h"
#include "reweld/script/text_file.h"

namespace reweld {
namespace {

bool is_special(char c) { return is_space(c) || c == '\\' || c == '"' || c == '\''; }

// Takes one word off the front of `text`. As in GNU tools, a backslash escapes anything, even between single quotes.
std::string take_word(std::string_view& text, std::string_view path) {
  size_t at = std::find_if(text.begin(), text.end(), is_special) - text.begin();
  std::string word(text.substr(0, at));
  char quote = 0;
  for (; at < text.size() && (quote != 0 || !is_space(text[at])); ++at) {
    const char c = text[at];
    if (c == '\\') {
      if (++at == text.size()) break;
      word += text[at];
    } else if (c == quote) {
      quote = 0;
    } else if (quote == 0 && (c == '"' || c == '\'')) {
      quote = c;
    } else {
      word += c;
    }
  }
  if (quote != 0) fail(path, ": a ", quote, " quote is not closed");
  text.remove_prefix(at);
  return word;
}

// A backslash that ends a line is there to continue it, which a response file does not need.
bool starts_with_continuation(std::string_view text) { return text.starts_with("\\\n") || text.starts_with("\\\r\n"); }

class Expander {
 public:
  void add(std::string word) {
    // gcc copies a file's words into one of its own, the mark of its encoding among them.
    if (word.starts_with(kByteOrderMark)) word.erase(0, kByteOrderMark.size());
    // A word that names no file stays, as in GNU ld: it may be a value, like `-rpath @loader_path`.
    const auto status = word.starts_with('@') ? status_of(word.substr(1)) : std::nullopt;
    if (status) {
      add_file(word.substr(1), status->stamp);
    } else {
      words_.push_back(std::move(word));
    }
  }

  std::vector<std::string> take_words() { return std::move(words_); }

 private:
  void add_file(const std::string& path, const FileStamp& stamp) {
    if (std::ranges::count(open_files_, stamp) != 0) fail(path, ": the response file includes itself");
    if (open_files_.size() == kMaxFileNesting) fail(path, ": response files nest more than ", kMaxFileNesting, " deep");
    if (++files_read_ > kMaxFilesIncluded) fail(path, ": more than ", kMaxFilesIncluded, " response files are read");
    const std::string content = read_text_file(path);
    bytes_read_ += content.size();
    if (bytes_read_ > kMaxTextSize) fail(path, ": response files add up to more than ", kMaxTextSize / kMiB, " MiB");

    open_files_.push_back(stamp);
    for (std::string_view text = checked_text(path, content); !text.empty();) {
      if (is_space(text.front()) || starts_with_continuation(text)) {
        text.remove_prefix(1);
      } else {
        add(take_word(text, path));
      }
    }
    open_files_.pop_back();
  }

  std::vector<std::string> words_;
  std::vector<FileStamp> open_files_;
  size_t files_read_ = 0;
  size_t bytes_read_ = 0;
};

}  // namespace

std::vector<std::string> expand_response_files(std::vector<std::string> arguments) {
  if (std::ranges::none_of(arguments, [](const auto& word) { return word.starts_with('@'); })) return arguments;
  Expander expander;
  for (std::string& argument : arguments) expander.add(std::move(argument));
  return expander.take_words();
}

}  // namespace reweld
