#pragma once

#include "debug_info.h"
#include "instructions.h"
#include "reweld/arch/arch.h"
#include "reweld/elf/eh_frame.h"
#include "reweld/handover/records.h"

// An update keeps or replaces single functions and variables, but an object has only sections. So it is cut into
// *pieces*, and each field that leads out of a piece becomes a *link*.
namespace reweld {

inline constexpr u32 kNone = ~u32{0};

enum class PieceKind : u8 {
  function,
  variable,
  constant,
  thread_variable,
  // It has no name that would last: a literal, a jump table, an exception table, the cold part of a function. Such a
  // piece goes with whatever refers to it.
  anonymous,
};

struct Landing {
  u32 piece = kNone;
  i64 offset = 0;
};

struct Link {
  u32 at = 0;              // In its piece.
  u32 relocation = kNone;  // Among its section's. Within a section of code, the assembler needs none.
  u32 type = 0;
  i64 bias = 0;  // From the relocation's symbol and addend to what is meant.
  Instruction instruction;
  const Binding* global = nullptr;
  i64 global_offset = 0;
  // Otherwise. Assemblers reduce a static to its section and an offset, so the end of an array looks like the start of
  // what follows. The first landing is the piece that holds the address, and the others are such rivals.
  std::vector<Landing> landings;

  [[nodiscard]] Formula formula() const;
  [[nodiscard]] bool is_call() const { return type == R_X86_64_PLT32 || instruction.is_branch(); }
};

struct Piece {
  PieceKind kind = PieceKind::anonymous;
  u32 section = 0;  // 0 for a common symbol.
  Extent extent;
  bool is_code = false;
  bool is_writable = false;
  std::vector<u32> symbols;
  const Declaration* declaration = nullptr;
  std::vector<Link> links;  // In order.
  Landing exception_table;
  u32 cold_part = kNone;
  u32 referrers = 0;  // The links that land here first.

  [[nodiscard]] bool is_anonymous() const { return kind == PieceKind::anonymous; }
};

inline bool is_zero(Bytes bytes) {
  return std::ranges::all_of(bytes, [](u8 byte) { return byte == 0; });
}

// An object that a link has handed over.
class NewObject {
 public:
  NewObject(HandedObject handed, std::string bytes, DebugFacts facts);
  NewObject(const NewObject&) = delete;

  [[nodiscard]] const std::string& name() const { return handed_.name; }
  [[nodiscard]] const ObjectFile& file() const { return file_; }
  [[nodiscard]] const DebugFacts& facts() const { return facts_; }
  [[nodiscard]] const std::vector<ListPart>& lists() const { return handed_.place.lists; }
  [[nodiscard]] const std::vector<Piece>& pieces() const { return pieces_; }
  [[nodiscard]] const std::vector<FrameRecord>& frames() const { return frames_; }
  // Null for a local symbol.
  [[nodiscard]] const Binding* binding_of(u32 symbol) const;
  // No piece if the section is not live.
  [[nodiscard]] Landing landing_of(u32 symbol, i64 addend) const;
  // Fewer where they are zeros.
  [[nodiscard]] Bytes bytes_of(const Piece& piece) const;
  [[nodiscard]] std::string_view symbol_of(const Piece& piece) const;
  // For messages, as "step (step.c:3)".
  [[nodiscard]] std::string describe(const Piece& piece) const;

 private:
  void add_named_pieces();
  void add_named_piece(u32 index);
  void fill_gaps(u32 section, std::vector<u64> cuts);
  [[nodiscard]] Link make_link(const Piece& piece, u32 index, const Instruction& instruction) const;
  void link_code(Piece& piece) const;
  void link_data(Piece& piece) const;
  [[nodiscard]] std::span<const Relocation> relocations_of(const Piece& piece) const;
  [[nodiscard]] Landing landing_at(u32 section, i64 offset) const;
  void land(const Piece& piece, Link& link) const;
  void add_rivals(u32 section, i64 offset, Link& link) const;
  void attach_exception_tables(const std::vector<std::pair<Relocation, Relocation>>& tables);
  void attach_cold_parts();

  HandedObject handed_;
  std::string bytes_;
  ObjectFile file_;
  DebugFacts facts_;
  std::map<u32, u64> addresses_;  // Of the live sections, in the new output.
  std::vector<FrameRecord> frames_;
  std::vector<Piece> pieces_;
  std::vector<std::map<u64, u32>> by_offset_;  // By section.
  std::vector<u32> by_symbol_;
};

std::string name_for_report(const Declaration& declaration, std::string_view symbol);
// For messages. Either part of the declaration may be missing.
std::string describe(const Declaration& declaration, std::string_view symbol);
// A function's part that the compiler has moved out of the way.
bool is_cold_part(std::string_view symbol);
// Whether a local symbol of data stands for a literal, or has only a number to go by.
bool is_nameless_data(std::string_view symbol, const Declaration& declaration);

}  // namespace reweld
