#pragma once

#include <deque>

#include "module.h"

// What it takes to bring one module of one process up to a link. The steps that make it either refuse or add to it,
// and none of them touches the process.
namespace reweld {

// The newest link of an output.
struct NewLink {
  LinkNews news;  // Without the objects that were handed over, which are below.
  // By role. All that any process lacks, whichever link handed them over.
  std::map<Hash, std::shared_ptr<const NewObject>> objects;
  std::map<Hash, std::string> obstacles;  // Instead, for those that were refused.
  std::set<Hash> undefined;               // The names that it leaves to the loader.
};

enum class Fate : u8 {
  kept,
  copied,   // The same code, which is put in the patch all the same.
  changed,  // A function gets a jump to its new code, and data gets new bytes.
  fresh,    // It gets an address of its own in the patch.
};

// What becomes of a piece.
struct Decision {
  std::vector<Hash> keys;
  const Entity* old = nullptr;  // Null if it is fresh or anonymous.
  Fate fate = Fate::kept;
  bool has_new_instructions = false;
  bool is_side_entry = false;
  bool is_in_patch = false;
  u64 found_at = 0;  // Of anonymous data that can be written: where the process has it.
  u64 copy = 0;      // Where the patch has it, once that is linked.
};

// An object that the process does not have in this role.
struct Replacement {
  std::shared_ptr<const NewObject> object;
  LinkedObject identity;
  u32 unit = 0;
  std::shared_ptr<const Unit> old;  // Null if the object is new.
  std::vector<Decision> decisions;  // By piece.

  [[nodiscard]] bool has_new_content() const { return !old || old->object.content != identity.content; }
  // `visit` gets each piece that has a name, and its decision.
  template <class Self, class Visit>
  static void for_each_named(Self& self, Visit visit) {
    for (size_t index = 0; index < self.decisions.size(); index++) {
      const Piece& piece = self.object->pieces()[index];
      if (!piece.is_anonymous()) visit(piece, self.decisions[index]);
    }
  }
};

// Bytes that the process must still hold when it is stopped.
struct Expectation {
  u64 address = 0;
  std::vector<u8> bytes;
  std::string reason;
};

// Code that no thread may be inside when the update is made.
struct FrameHazard {
  Extent code;
  std::string reason;
  bool only_if_misaligned = false;  // Or if the thread is in the code itself, and not in a call.
};

// What a global symbol stands for in the process.
struct Meaning {
  const Decision* decision = nullptr;  // If one of the replacements defines it.
  std::optional<u64> address;          // Of its definition, or of an import's copy or stand-in.
  const GlobalPlace* place = nullptr;  // If the module's own GOT and PLT entries lead to it.

  [[nodiscard]] bool is_fresh() const { return decision != nullptr && decision->fate == Fate::fresh; }
};

struct Plan {
  const Module& module;
  u64 bias = 0;
  const NewLink& link;
  Version before;  // With the units that are replaced read, and `removed_units` as after the update.

  std::vector<std::shared_ptr<const Unit>> kept_units;
  std::vector<std::shared_ptr<const Unit>> replaced_units;  // Or removed.
  std::deque<Replacement> replacements;
  std::map<Hash, const Decision*> definitions;  // By key.
  std::set<Hash> removed;                       // The keys of entities that the link no longer has.
  std::set<Hash> renamed;                       // Those of entities that live on under another.
  std::map<u64, std::string> outmoded;          // Functions whose signatures changed, by their old addresses.
  std::vector<Expectation> expectations;
  std::vector<FrameHazard> hazards;
  std::vector<OldCode> old_code;  // All that there will be.

  [[nodiscard]] Meaning meaning_of(const Binding& binding) const;
  // Where the process has what the link names. Empty if it has no such thing.
  [[nodiscard]] std::optional<u64> address_of(const Replacement& replacement, const Link& link) const;
  // As the module's own link would have relaxed it.
  [[nodiscard]] Reference decode(const NewObject& object, const Piece& piece, const Link& link, bool is_direct) const;

  template <class Visit>
  void for_each_named(Visit visit) {
    for (Replacement& replacement : replacements) {
      Replacement::for_each_named(replacement,
                                  [&](const Piece& piece, Decision& decision) { visit(replacement, piece, decision); });
    }
  }
};

Plan make_plan(const Module& module, u64 bias, const Version& version, const NewLink& link);
// Once the patch is linked.
Version version_after(Plan& plan, const LoadedImage& patch);
// Returns their keys.
std::set<Hash> changed_functions(Plan& plan, std::set<std::string>& names);

// The steps of `make_plan`, in order.
void match_units(Plan& plan);
void check_types(const Plan& plan);
void match_entities(Plan& plan);
void compare_pieces(Plan& plan);
void check_changes(Plan& plan);
void check_closures(Plan& plan);
void check_local_statics(Plan& plan);
void check_alignments(const Plan& plan);
void choose_patch_pieces(Plan& plan);
void find_hazards(Plan& plan);

// The piece that a link in the patch is to lead to. It refuses if that cannot be told.
Landing settle_landing(const Replacement& replacement, const Piece& piece, const Link& link);
// Whether the link leads into the patch, and not to what the process has.
bool stays_in_patch(const Replacement& replacement, const Piece& piece, const Link& link, Landing landing);

}  // namespace reweld
