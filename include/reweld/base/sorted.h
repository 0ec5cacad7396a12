#pragma once

#include <algorithm>
#include <span>
#include <vector>

namespace reweld {

// The elements with that key. clang 14 cannot compile std::ranges::equal_range with gcc's library.
template <class Range, class Key, class KeyOf>
auto with_key(const Range& sorted, const Key& key, KeyOf key_of) {
  return std::span(std::ranges::lower_bound(sorted, key, {}, key_of),
                   std::ranges::upper_bound(sorted, key, {}, key_of));
}

template <class T>
void sort_unique(std::vector<T>& list) {
  std::ranges::sort(list);
  list.erase(std::unique(list.begin(), list.end()), list.end());
}

}  // namespace reweld
