#include "reweld/base/positions.h"

using namespace reweld;

namespace {

template <class A, class B>
constexpr bool kAdds = requires(A a, B b) {
  a + b;
};
template <class A, class B>
constexpr bool kMixes = requires(A a, B b) {
  a - b;
}
|| requires(A a, B b) { a == b; }
|| requires(A a, B b) { a = b; };

static_assert(kMixes<Address, Address> && kMixes<FileOffset, FileOffset> && kMixes<SectionOffset, SectionOffset>);
static_assert(!kMixes<Address, FileOffset> && !kMixes<Address, SectionOffset> && !kMixes<FileOffset, SectionOffset>);
static_assert(!kAdds<Address, Address> && !kAdds<Address, FileOffset> && !kAdds<FileOffset, FileOffset>);
static_assert(!std::convertible_to<u64, Address> && !std::convertible_to<Address, u64>);
static_assert(Address{0x1000} + SectionOffset{8} == Address{0x1008});
static_assert(FileOffset{0x40} + SectionOffset{8} == FileOffset{0x48});

}  // namespace
