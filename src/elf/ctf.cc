#include "reweld/elf/ctf.h"

#include <zlib.h>

#include <algorithm>
#include <map>
#include <utility>

#include "reweld/base/error.h"

namespace reweld {
namespace {

constexpr u16 kCtfMagic = 0xdff2;
constexpr u8 kCtfVersion = 4;  // That means 3.
constexpr u8 kCtfCompressed = 1;
constexpr u8 kCtfFunctionsHaveTypes = 2;
constexpr u8 kCtfSorted = 4;
constexpr size_t kLongestCtfName = 4096;

enum CtfPart : u8 { kLabels, kObjects, kFunctions, kObjectNames, kFunctionNames, kVariables, kTypes, kStrings };

struct CtfHeader {
  u16 magic = kCtfMagic;
  u8 version = kCtfVersion;
  u8 flags = kCtfCompressed | kCtfFunctionsHaveTypes | kCtfSorted;
  u32 parent_label = 0;
  u32 parent = 0;
  u32 unit = 0;
  std::array<u32, kStrings + 1> starts{};  // By part, from the header's end.
  u32 strings_size = 0;
};

// A type begins with its name and a word that has its kind. A letter stands for each further word: `t` for a type, `n`
// for a name and `-` for any other.
struct CtfShape {
  std::string_view fixed;
  std::string_view each;  // For a parameter, member or enumerator.
};
constexpr std::array<CtfShape, 15> kCtfShapes{{
    {"-"},         // unknown
    {"--"},        // integer
    {"--"},        // floating point
    {"t"},         // pointer
    {"-tt-"},      // array
    {"t", "t"},    // function
    {"-", "n-t"},  // struct
    {"-", "n-t"},  // union
    {"-", "n-"},   // enum
    {"-"},         // forward declaration, with the kind of its tag
    {"t"},         // typedef
    {"t"},         // volatile
    {"t"},         // const
    {"t"},         // restrict
    {"-t-"},       // bit-field
}};
constexpr u32 kCtfFunction = 5;
constexpr u32 kCtfStruct = 6;
constexpr u32 kCtfForward = 9;

u32 ctf_kind_of(const CtfType& type) { return type.words[1].value >> 26; }

class CtfReader {
 public:
  CtfReader(const std::string& object, const CtfHeader& header, Bytes body)
      : object_(object), header_(header), body_(body) {
    require(std::ranges::is_sorted(header.starts) && size() <= body.size());
  }

  [[nodiscard]] u64 size() const { return u64{header_.starts[kStrings]} + header_.strings_size; }

  CtfDictionary read() {
    CtfDictionary dictionary{.unit = name_at(header_.unit)};
    for (Bytes rest = part(kTypes); !rest.empty();) dictionary.types.push_back(take_type(rest));
    const auto checked = [&](u32 type) { return require(type <= dictionary.types.size()), type; };
    for (const CtfType& type : dictionary.types) {
      for (const CtfWord& word : type.words) checked(word.kind == CtfWord::Kind::type ? word.value : 0);
    }
    for (const u8 table : {CtfDictionary::objects, CtfDictionary::functions}) {
      Bytes types = part(kObjects + table);
      for (Bytes names = part(kObjectNames + table); !names.empty();)
        dictionary.symbols[table].push_back({name_at(take(names)), checked(take(types))});
    }
    for (Bytes rest = part(kVariables); !rest.empty();)
      dictionary.symbols[CtfDictionary::variables].push_back({name_at(take(rest)), checked(take(rest))});
    return dictionary;
  }

 private:
  void require(bool condition) const {
    if (!condition) fail(object_, ": .ctf is truncated or damaged");
  }

  [[nodiscard]] Bytes part(u8 which) const {
    return body_.subspan(header_.starts[which], header_.starts[which + 1] - header_.starts[which]);
  }

  u32 take(Bytes& rest) const {
    require(rest.size() >= sizeof(u32));
    return load<u32>(std::exchange(rest, rest.subspan(sizeof(u32))).data());
  }

  [[nodiscard]] std::string_view name_at(u32 offset) const {
    require(offset < header_.strings_size);
    const std::string_view rest =
        as_text(body_.first(size())).substr(u64{header_.starts[kStrings]} + offset, kLongestCtfName + 1);
    if (rest.find('\0') == std::string_view::npos)
      fail(object_, ": a name in .ctf has no end within the limit of ", kLongestCtfName, " bytes");
    return rest.substr(0, rest.find('\0'));
  }

  CtfType take_type(Bytes& rest) const {
    constexpr u32 kLongSize = ~u32{0};      // The size follows in two words.
    constexpr u32 kLargeStruct = 1U << 29;  // From this size up, a member's offset has two words.
    CtfType type;
    const auto take_words = [&](std::string_view letters) {
      for (const char letter : letters) {
        const u32 value = take(rest);
        type.words.push_back(letter == 'n'
                                 ? CtfWord{CtfWord::Kind::name, 0, name_at(value)}
                                 : CtfWord{letter == 't' ? CtfWord::Kind::type : CtfWord::Kind::plain, value});
      }
    };
    take_words("n-");
    require(ctf_kind_of(type) < kCtfShapes.size());
    const auto [fixed, each] = kCtfShapes[ctf_kind_of(type)];
    take_words(fixed.substr(0, 1));
    const u32 size = type.words[2].value;
    if (size == kLongSize) take_words("--");
    take_words(fixed.substr(1));
    const u32 count = each.empty() ? 0 : type.words[1].value & 0xffffff;
    for (u32 i = 0; i < count; i++) take_words(each == "n-t" && size >= kLargeStruct ? "n-t-" : each);
    if (ctf_kind_of(type) == kCtfFunction && count % 2 != 0) take_words("-");
    return type;
  }

  const std::string& object_;
  CtfHeader header_;
  Bytes body_;
};

std::vector<u8> write_dictionary(CtfDictionary& dictionary) {
  std::string strings(1, '\0');
  std::map<std::string_view, u32> offsets{{"", 0}};
  const auto offset_of = [&](std::string_view name) {
    const auto [found, is_new] = offsets.try_emplace(name, strings.size());
    if (is_new) strings += concat(name, '\0');
    return found->second;
  };
  std::array<std::vector<u32>, kStrings> parts;
  for (size_t table = 0; table < dictionary.symbols.size(); table++) {
    std::vector<CtfSymbol>& symbols = dictionary.symbols[table];
    std::ranges::stable_sort(symbols, {}, &CtfSymbol::name);
    const auto are_namesakes = [](const CtfSymbol& a, const CtfSymbol& b) { return a.name == b.name; };
    symbols.erase(std::unique(symbols.begin(), symbols.end(), are_namesakes), symbols.end());
    for (const CtfSymbol& symbol : symbols) {
      parts[std::array{kObjectNames, kFunctionNames, kVariables}[table]].push_back(offset_of(symbol.name));
      parts[std::array{kObjects, kFunctions, kVariables}[table]].push_back(symbol.type);
    }
  }
  for (const CtfType& type : dictionary.types) {
    for (const CtfWord& word : type.words)
      parts[kTypes].push_back(word.kind == CtfWord::Kind::name ? offset_of(word.text) : word.value);
  }
  CtfHeader header{.parent = offset_of(dictionary.unit.empty() ? "" : kCtfSection), .unit = offset_of(dictionary.unit)};
  std::vector<u8> body;
  for (size_t i = 0; i < parts.size(); i++) {
    append_bytes(body, bytes_of_all(parts[i]));
    header.starts[i + 1] = body.size();
  }
  append_bytes(body, as_bytes(strings));
  if (body.size() > INT32_MAX) fail("the merged .ctf exceeds the limit of 2 GiB");
  header.strings_size = strings.size();
  uLongf size = compressBound(body.size());
  std::vector<u8> bytes(sizeof header + size);
  store(bytes.data(), header);
  if (compress(&bytes[sizeof header], &size, body.data(), body.size()) != Z_OK) throw std::bad_alloc();
  bytes.resize(sizeof header + size);
  return bytes;
}

constexpr u64 kCtfArchiveMagic = 0x8b47f2a4d7623eeb;

}  // namespace

bool CtfType::is_forward() const { return ctf_kind_of(*this) == kCtfForward; }

std::optional<std::pair<u32, std::string_view>> CtfType::key() const {
  constexpr u32 kVisible = 1U << 25;
  if (words[0].text.empty() || (words[1].value & kVisible) == 0) return std::nullopt;
  const u32 kind = is_forward() ? std::max(words[2].value, kCtfStruct) : ctf_kind_of(*this);
  return std::pair(kind >= kCtfStruct && kind < kCtfForward ? kind : 0, words[0].text);
}

std::optional<std::vector<CtfDictionary>> read_ctf(const std::string& object, Bytes section) {
  std::vector<CtfDictionary> dictionaries;
  while (!section.empty()) {
    if (section.size() < sizeof(CtfHeader)) fail(object, ": .ctf is truncated or damaged");
    const auto header = load<CtfHeader>(section.data());
    if (header.magic != kCtfMagic || header.version != kCtfVersion || header.parent != 0 ||
        (header.flags & (kCtfCompressed | kCtfFunctionsHaveTypes)) != kCtfFunctionsHaveTypes)
      return std::nullopt;
    CtfReader reader(object, header, section.subspan(sizeof header));
    dictionaries.push_back(reader.read());
    section = section.subspan(sizeof header + reader.size());
  }
  return dictionaries;
}

// Several dictionaries form an archive: a header, a row for each in the order of their names, their bytes, and the
// names.
std::vector<u8> write_ctf(std::vector<CtfDictionary> dictionaries, u64 word_size) {
  if (dictionaries.size() == 1) return write_dictionary(dictionaries[0]);
  std::map<std::string, u64> offsets;
  std::vector<u8> members;
  for (CtfDictionary& dictionary : dictionaries) {
    const std::string name(dictionary.unit.empty() ? kCtfSection : dictionary.unit);
    offsets.emplace(offsets.contains(name) ? concat(name, '#', offsets.size()) : name, members.size());
    const std::vector<u8> bytes = write_dictionary(dictionary);
    append_bytes(members, bytes_of<u64>(bytes.size()));
    append_bytes(members, bytes);
    members.resize(align_up(members.size(), sizeof(u64)));
  }
  const u64 start = (5 + 2 * offsets.size()) * sizeof(u64);
  std::vector<u64> words{kCtfArchiveMagic, word_size / 4, offsets.size(), start + members.size(), start};
  std::string names;
  for (const auto& [name, offset] : offsets) {
    words.insert(words.end(), {names.size(), offset});
    names += concat(name, '\0');
  }
  std::vector<u8> archive;
  for (const Bytes part : {bytes_of_all(words), Bytes(members), as_bytes(names)}) append_bytes(archive, part);
  return archive;
}

}  // namespace reweld
