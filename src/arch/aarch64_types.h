#pragma once

#include "reweld/arch/relocation_types.h"
#include "reweld/elf/format.h"

// What each AArch64 relocation means when it is not relaxed. The suffix NC, "no check", marks one that takes the lower
// part of a value whose upper part another instruction holds.
namespace reweld {

namespace aarch64 {

// Newer than some C libraries' <elf.h>.
inline constexpr u32 kPlt32 = 314;
inline constexpr u32 kGotPcRelative32 = 315;

inline constexpr auto kTypes = [] {
  std::array<RelocationType, R_AARCH64_TLS_DTPREL + 1> types{};
  types[R_AARCH64_NONE] = {"NONE", {}};

  // Data.
  types[R_AARCH64_ABS64] = {"ABS64", {Term::address, Base::zero, Field::wrapping64}};
  types[R_AARCH64_ABS32] = {"ABS32", {Term::address, Base::zero, Field::any32}};
  types[R_AARCH64_ABS16] = {"ABS16", {Term::address, Base::zero, Field::any16}};
  types[R_AARCH64_PREL64] = {"PREL64", {Term::address, Base::place, Field::wrapping64}};
  types[R_AARCH64_PREL32] = {"PREL32", {Term::address, Base::place, Field::signed32}};
  types[R_AARCH64_PREL16] = {"PREL16", {Term::address, Base::place, Field::any16}};
  types[R_AARCH64_GOTREL64] = {"GOTREL64", {Term::address, Base::got, Field::wrapping64}};
  types[R_AARCH64_GOTREL32] = {"GOTREL32", {Term::address, Base::got, Field::signed32}};
  types[kPlt32] = {"PLT32", {Term::plt, Base::place, Field::signed32}};
  types[kGotPcRelative32] = {"GOTPCREL32", {Term::got_address, Base::place, Field::signed32}};
  types[R_AARCH64_TLS_DTPREL] = {"TLS_DTPREL64", {Term::module_offset, Base::zero, Field::wrapping64}};

  // Branches and addresses.
  types[R_AARCH64_CALL26] = {"CALL26", {Term::plt, Base::place, Field::branch26}};
  types[R_AARCH64_JUMP26] = {"JUMP26", {Term::plt, Base::place, Field::branch26}};
  types[R_AARCH64_CONDBR19] = {"CONDBR19", {Term::plt, Base::place, Field::branch19}};
  types[R_AARCH64_TSTBR14] = {"TSTBR14", {Term::plt, Base::place, Field::branch14}};
  types[R_AARCH64_LD_PREL_LO19] = {"LD_PREL_LO19", {Term::address, Base::place, Field::branch19}};
  types[R_AARCH64_ADR_PREL_LO21] = {"ADR_PREL_LO21", {Term::address, Base::place, Field::address21}};
  types[R_AARCH64_ADR_PREL_PG_HI21] = {"ADR_PREL_PG_HI21", {Term::address, Base::page, Field::page21}};
  types[R_AARCH64_ADR_PREL_PG_HI21_NC] = {"ADR_PREL_PG_HI21_NC", {Term::address, Base::page, Field::wrapping_page21}};
  types[R_AARCH64_ADD_ABS_LO12_NC] = {"ADD_ABS_LO12_NC", {Term::address, Base::own_page, Field::low12}};
  types[R_AARCH64_LDST8_ABS_LO12_NC] = {"LDST8_ABS_LO12_NC", {Term::address, Base::own_page, Field::low12}};
  types[R_AARCH64_LDST16_ABS_LO12_NC] = {"LDST16_ABS_LO12_NC", {Term::address, Base::own_page, Field::low12_by2}};
  types[R_AARCH64_LDST32_ABS_LO12_NC] = {"LDST32_ABS_LO12_NC", {Term::address, Base::own_page, Field::low12_by4}};
  types[R_AARCH64_LDST64_ABS_LO12_NC] = {"LDST64_ABS_LO12_NC", {Term::address, Base::own_page, Field::low12_by8}};
  types[R_AARCH64_LDST128_ABS_LO12_NC] = {"LDST128_ABS_LO12_NC", {Term::address, Base::own_page, Field::low12_by16}};
  types[R_AARCH64_MOVW_UABS_G0] = {"MOVW_UABS_G0", {Term::address, Base::zero, Field::move0}};
  types[R_AARCH64_MOVW_UABS_G0_NC] = {"MOVW_UABS_G0_NC", {Term::address, Base::zero, Field::wrapping_move0}};
  types[R_AARCH64_MOVW_UABS_G1] = {"MOVW_UABS_G1", {Term::address, Base::zero, Field::move1}};
  types[R_AARCH64_MOVW_UABS_G1_NC] = {"MOVW_UABS_G1_NC", {Term::address, Base::zero, Field::wrapping_move1}};
  types[R_AARCH64_MOVW_UABS_G2] = {"MOVW_UABS_G2", {Term::address, Base::zero, Field::move2}};
  types[R_AARCH64_MOVW_UABS_G2_NC] = {"MOVW_UABS_G2_NC", {Term::address, Base::zero, Field::wrapping_move2}};
  types[R_AARCH64_MOVW_UABS_G3] = {"MOVW_UABS_G3", {Term::address, Base::zero, Field::wrapping_move3}};
  types[R_AARCH64_MOVW_SABS_G0] = {"MOVW_SABS_G0", {Term::address, Base::zero, Field::signed_move0}};
  types[R_AARCH64_MOVW_SABS_G1] = {"MOVW_SABS_G1", {Term::address, Base::zero, Field::signed_move1}};
  types[R_AARCH64_MOVW_SABS_G2] = {"MOVW_SABS_G2", {Term::address, Base::zero, Field::signed_move2}};
  types[R_AARCH64_MOVW_PREL_G0] = {"MOVW_PREL_G0", {Term::address, Base::place, Field::signed_move0}};
  types[R_AARCH64_MOVW_PREL_G0_NC] = {"MOVW_PREL_G0_NC", {Term::address, Base::place, Field::wrapping_move0}};
  types[R_AARCH64_MOVW_PREL_G1] = {"MOVW_PREL_G1", {Term::address, Base::place, Field::signed_move1}};
  types[R_AARCH64_MOVW_PREL_G1_NC] = {"MOVW_PREL_G1_NC", {Term::address, Base::place, Field::wrapping_move1}};
  types[R_AARCH64_MOVW_PREL_G2] = {"MOVW_PREL_G2", {Term::address, Base::place, Field::signed_move2}};
  types[R_AARCH64_MOVW_PREL_G2_NC] = {"MOVW_PREL_G2_NC", {Term::address, Base::place, Field::wrapping_move2}};
  types[R_AARCH64_MOVW_PREL_G3] = {"MOVW_PREL_G3", {Term::address, Base::place, Field::signed_move3}};

  // GOT entries.
  types[R_AARCH64_ADR_GOT_PAGE] = {"ADR_GOT_PAGE", {Term::got_address, Base::page, Field::page21}};
  types[R_AARCH64_LD64_GOT_LO12_NC] = {"LD64_GOT_LO12_NC", {Term::got_address, Base::own_page, Field::low12_by8}};
  types[R_AARCH64_GOT_LD_PREL19] = {"GOT_LD_PREL19", {Term::got_address, Base::place, Field::branch19}};
  types[R_AARCH64_LD64_GOTOFF_LO15] = {"LD64_GOTOFF_LO15", {Term::got_address, Base::got, Field::low15_by8}};
  types[R_AARCH64_LD64_GOTPAGE_LO15] = {"LD64_GOTPAGE_LO15", {Term::got_address, Base::got_page, Field::low15_by8}};
  types[R_AARCH64_MOVW_GOTOFF_G0] = {"MOVW_GOTOFF_G0", {Term::got_address, Base::got, Field::signed_move0}};
  types[R_AARCH64_MOVW_GOTOFF_G0_NC] = {"MOVW_GOTOFF_G0_NC", {Term::got_address, Base::got, Field::wrapping_move0}};
  types[R_AARCH64_MOVW_GOTOFF_G1] = {"MOVW_GOTOFF_G1", {Term::got_address, Base::got, Field::signed_move1}};
  types[R_AARCH64_MOVW_GOTOFF_G1_NC] = {"MOVW_GOTOFF_G1_NC", {Term::got_address, Base::got, Field::wrapping_move1}};
  types[R_AARCH64_MOVW_GOTOFF_G2] = {"MOVW_GOTOFF_G2", {Term::got_address, Base::got, Field::signed_move2}};
  types[R_AARCH64_MOVW_GOTOFF_G2_NC] = {"MOVW_GOTOFF_G2_NC", {Term::got_address, Base::got, Field::wrapping_move2}};
  types[R_AARCH64_MOVW_GOTOFF_G3] = {"MOVW_GOTOFF_G3", {Term::got_address, Base::got, Field::signed_move3}};

  // The dynamic models of thread-locals.
  types[R_AARCH64_TLSGD_ADR_PAGE21] = {"TLSGD_ADR_PAGE21", {Term::got_module_and_offset, Base::page, Field::page21}};
  types[R_AARCH64_TLSGD_ADD_LO12_NC] = {"TLSGD_ADD_LO12_NC",
                                        {Term::got_module_and_offset, Base::own_page, Field::low12}};
  types[R_AARCH64_TLSGD_ADR_PREL21] = {"TLSGD_ADR_PREL21",
                                       {Term::got_module_and_offset, Base::place, Field::address21}};
  types[R_AARCH64_TLSGD_MOVW_G1] = {"TLSGD_MOVW_G1", {Term::got_module_and_offset, Base::got, Field::signed_move1}};
  types[R_AARCH64_TLSGD_MOVW_G0_NC] = {"TLSGD_MOVW_G0_NC",
                                       {Term::got_module_and_offset, Base::got, Field::wrapping_move0}};
  types[R_AARCH64_TLSLD_ADR_PAGE21] = {"TLSLD_ADR_PAGE21", {Term::got_module, Base::page, Field::page21}};
  types[R_AARCH64_TLSLD_ADD_LO12_NC] = {"TLSLD_ADD_LO12_NC", {Term::got_module, Base::own_page, Field::low12}};
  types[R_AARCH64_TLSLD_ADR_PREL21] = {"TLSLD_ADR_PREL21", {Term::got_module, Base::place, Field::address21}};
  types[R_AARCH64_TLSLD_MOVW_G1] = {"TLSLD_MOVW_G1", {Term::got_module, Base::got, Field::signed_move1}};
  types[R_AARCH64_TLSLD_MOVW_G0_NC] = {"TLSLD_MOVW_G0_NC", {Term::got_module, Base::got, Field::wrapping_move0}};
  types[R_AARCH64_TLSLD_LD_PREL19] = {"TLSLD_LD_PREL19", {Term::got_module, Base::place, Field::branch19}};
  types[R_AARCH64_TLSDESC_ADR_PAGE21] = {"TLSDESC_ADR_PAGE21", {Term::got_descriptor, Base::page, Field::page21}};
  types[R_AARCH64_TLSDESC_LD64_LO12] = {"TLSDESC_LD64_LO12", {Term::got_descriptor, Base::own_page, Field::low12_by8}};
  types[R_AARCH64_TLSDESC_ADD_LO12] = {"TLSDESC_ADD_LO12", {Term::got_descriptor, Base::own_page, Field::low12}};
  types[R_AARCH64_TLSDESC_LD_PREL19] = {"TLSDESC_LD_PREL19", {Term::got_descriptor, Base::place, Field::branch19}};
  types[R_AARCH64_TLSDESC_ADR_PREL21] = {"TLSDESC_ADR_PREL21", {Term::got_descriptor, Base::place, Field::address21}};
  types[R_AARCH64_TLSDESC_OFF_G1] = {"TLSDESC_OFF_G1", {Term::got_descriptor, Base::got, Field::signed_move1}};
  types[R_AARCH64_TLSDESC_OFF_G0_NC] = {"TLSDESC_OFF_G0_NC", {Term::got_descriptor, Base::got, Field::wrapping_move0}};
  types[R_AARCH64_TLSDESC_LDR] = {"TLSDESC_LDR", {Term::got_descriptor}};
  types[R_AARCH64_TLSDESC_ADD] = {"TLSDESC_ADD", {Term::got_descriptor}};
  types[R_AARCH64_TLSDESC_CALL] = {"TLSDESC_CALL", {Term::got_descriptor}};
  types[R_AARCH64_TLSLD_MOVW_DTPREL_G0] = {"TLSLD_MOVW_DTPREL_G0",
                                           {Term::module_offset, Base::zero, Field::signed_move0}};
  types[R_AARCH64_TLSLD_MOVW_DTPREL_G0_NC] = {"TLSLD_MOVW_DTPREL_G0_NC",
                                              {Term::module_offset, Base::zero, Field::wrapping_move0}};
  types[R_AARCH64_TLSLD_MOVW_DTPREL_G1] = {"TLSLD_MOVW_DTPREL_G1",
                                           {Term::module_offset, Base::zero, Field::signed_move1}};
  types[R_AARCH64_TLSLD_MOVW_DTPREL_G1_NC] = {"TLSLD_MOVW_DTPREL_G1_NC",
                                              {Term::module_offset, Base::zero, Field::wrapping_move1}};
  types[R_AARCH64_TLSLD_MOVW_DTPREL_G2] = {"TLSLD_MOVW_DTPREL_G2",
                                           {Term::module_offset, Base::zero, Field::signed_move2}};
  types[R_AARCH64_TLSLD_ADD_DTPREL_HI12] = {"TLSLD_ADD_DTPREL_HI12", {Term::module_offset, Base::zero, Field::high12}};
  types[R_AARCH64_TLSLD_ADD_DTPREL_LO12] = {"TLSLD_ADD_DTPREL_LO12", {Term::module_offset, Base::zero, Field::low12}};
  types[R_AARCH64_TLSLD_ADD_DTPREL_LO12_NC] = {"TLSLD_ADD_DTPREL_LO12_NC",
                                               {Term::module_offset, Base::own_page, Field::low12}};
  types[R_AARCH64_TLSLD_LDST8_DTPREL_LO12] = {"TLSLD_LDST8_DTPREL_LO12",
                                              {Term::module_offset, Base::zero, Field::low12}};
  types[R_AARCH64_TLSLD_LDST8_DTPREL_LO12_NC] = {"TLSLD_LDST8_DTPREL_LO12_NC",
                                                 {Term::module_offset, Base::own_page, Field::low12}};
  types[R_AARCH64_TLSLD_LDST16_DTPREL_LO12] = {"TLSLD_LDST16_DTPREL_LO12",
                                               {Term::module_offset, Base::zero, Field::low12_by2}};
  types[R_AARCH64_TLSLD_LDST16_DTPREL_LO12_NC] = {"TLSLD_LDST16_DTPREL_LO12_NC",
                                                  {Term::module_offset, Base::own_page, Field::low12_by2}};
  types[R_AARCH64_TLSLD_LDST32_DTPREL_LO12] = {"TLSLD_LDST32_DTPREL_LO12",
                                               {Term::module_offset, Base::zero, Field::low12_by4}};
  types[R_AARCH64_TLSLD_LDST32_DTPREL_LO12_NC] = {"TLSLD_LDST32_DTPREL_LO12_NC",
                                                  {Term::module_offset, Base::own_page, Field::low12_by4}};
  types[R_AARCH64_TLSLD_LDST64_DTPREL_LO12] = {"TLSLD_LDST64_DTPREL_LO12",
                                               {Term::module_offset, Base::zero, Field::low12_by8}};
  types[R_AARCH64_TLSLD_LDST64_DTPREL_LO12_NC] = {"TLSLD_LDST64_DTPREL_LO12_NC",
                                                  {Term::module_offset, Base::own_page, Field::low12_by8}};
  types[R_AARCH64_TLSLD_LDST128_DTPREL_LO12] = {"TLSLD_LDST128_DTPREL_LO12",
                                                {Term::module_offset, Base::zero, Field::low12_by16}};
  types[R_AARCH64_TLSLD_LDST128_DTPREL_LO12_NC] = {"TLSLD_LDST128_DTPREL_LO12_NC",
                                                   {Term::module_offset, Base::own_page, Field::low12_by16}};

  // Initial exec and local exec.
  types[R_AARCH64_TLSIE_ADR_GOTTPREL_PAGE21] = {"TLSIE_ADR_GOTTPREL_PAGE21",
                                                {Term::got_thread_offset, Base::page, Field::page21}};
  types[R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC] = {"TLSIE_LD64_GOTTPREL_LO12_NC",
                                                  {Term::got_thread_offset, Base::own_page, Field::low12_by8}};
  types[R_AARCH64_TLSIE_LD_GOTTPREL_PREL19] = {"TLSIE_LD_GOTTPREL_PREL19",
                                               {Term::got_thread_offset, Base::place, Field::branch19}};
  types[R_AARCH64_TLSIE_MOVW_GOTTPREL_G1] = {"TLSIE_MOVW_GOTTPREL_G1",
                                             {Term::got_thread_offset, Base::got, Field::signed_move1}};
  types[R_AARCH64_TLSIE_MOVW_GOTTPREL_G0_NC] = {"TLSIE_MOVW_GOTTPREL_G0_NC",
                                                {Term::got_thread_offset, Base::got, Field::wrapping_move0}};
  types[R_AARCH64_TLSLE_MOVW_TPREL_G0] = {"TLSLE_MOVW_TPREL_G0",
                                          {Term::thread_offset, Base::zero, Field::signed_move0}};
  types[R_AARCH64_TLSLE_MOVW_TPREL_G0_NC] = {"TLSLE_MOVW_TPREL_G0_NC",
                                             {Term::thread_offset, Base::zero, Field::wrapping_move0}};
  types[R_AARCH64_TLSLE_MOVW_TPREL_G1] = {"TLSLE_MOVW_TPREL_G1",
                                          {Term::thread_offset, Base::zero, Field::signed_move1}};
  types[R_AARCH64_TLSLE_MOVW_TPREL_G1_NC] = {"TLSLE_MOVW_TPREL_G1_NC",
                                             {Term::thread_offset, Base::zero, Field::wrapping_move1}};
  types[R_AARCH64_TLSLE_MOVW_TPREL_G2] = {"TLSLE_MOVW_TPREL_G2",
                                          {Term::thread_offset, Base::zero, Field::signed_move2}};
  types[R_AARCH64_TLSLE_ADD_TPREL_HI12] = {"TLSLE_ADD_TPREL_HI12", {Term::thread_offset, Base::zero, Field::high12}};
  types[R_AARCH64_TLSLE_ADD_TPREL_LO12] = {"TLSLE_ADD_TPREL_LO12", {Term::thread_offset, Base::zero, Field::low12}};
  types[R_AARCH64_TLSLE_ADD_TPREL_LO12_NC] = {"TLSLE_ADD_TPREL_LO12_NC",
                                              {Term::thread_offset, Base::own_page, Field::low12}};
  types[R_AARCH64_TLSLE_LDST8_TPREL_LO12] = {"TLSLE_LDST8_TPREL_LO12", {Term::thread_offset, Base::zero, Field::low12}};
  types[R_AARCH64_TLSLE_LDST8_TPREL_LO12_NC] = {"TLSLE_LDST8_TPREL_LO12_NC",
                                                {Term::thread_offset, Base::own_page, Field::low12}};
  types[R_AARCH64_TLSLE_LDST16_TPREL_LO12] = {"TLSLE_LDST16_TPREL_LO12",
                                              {Term::thread_offset, Base::zero, Field::low12_by2}};
  types[R_AARCH64_TLSLE_LDST16_TPREL_LO12_NC] = {"TLSLE_LDST16_TPREL_LO12_NC",
                                                 {Term::thread_offset, Base::own_page, Field::low12_by2}};
  types[R_AARCH64_TLSLE_LDST32_TPREL_LO12] = {"TLSLE_LDST32_TPREL_LO12",
                                              {Term::thread_offset, Base::zero, Field::low12_by4}};
  types[R_AARCH64_TLSLE_LDST32_TPREL_LO12_NC] = {"TLSLE_LDST32_TPREL_LO12_NC",
                                                 {Term::thread_offset, Base::own_page, Field::low12_by4}};
  types[R_AARCH64_TLSLE_LDST64_TPREL_LO12] = {"TLSLE_LDST64_TPREL_LO12",
                                              {Term::thread_offset, Base::zero, Field::low12_by8}};
  types[R_AARCH64_TLSLE_LDST64_TPREL_LO12_NC] = {"TLSLE_LDST64_TPREL_LO12_NC",
                                                 {Term::thread_offset, Base::own_page, Field::low12_by8}};
  types[R_AARCH64_TLSLE_LDST128_TPREL_LO12] = {"TLSLE_LDST128_TPREL_LO12",
                                               {Term::thread_offset, Base::zero, Field::low12_by16}};
  types[R_AARCH64_TLSLE_LDST128_TPREL_LO12_NC] = {"TLSLE_LDST128_TPREL_LO12_NC",
                                                  {Term::thread_offset, Base::own_page, Field::low12_by16}};
  return types;
}();

inline constexpr auto kPlainFormulas = formulas_without_got(kTypes);

}  // namespace aarch64

}  // namespace reweld
