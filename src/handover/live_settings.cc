#include "reweld/handover/live_settings.h"

#include "reweld/base/error.h"

namespace reweld {

std::vector<std::string> LiveSettings::to_words(const std::string& executable) const {
  std::vector<std::string> words{executable, linker, restarts ? "restart" : "stay", std::to_string(stop_signal),
                                 std::to_string(stop_grace.count())};
  words.insert(words.end(), command.begin(), command.end());
  return words;
}

LiveSettings LiveSettings::from_words(const std::vector<std::string>& words) {
  constexpr size_t kCommandStart = 5;
  if (words.size() <= kCommandStart) fail("this program is a part of reweld\n>>> run `reweld live -- COMMAND`");
  return {words[1],
          words[2] == "restart",
          std::stoi(words[3]),
          std::chrono::milliseconds(std::stoll(words[4])),
          {words.begin() + kCommandStart, words.end()}};
}

}  // namespace reweld
