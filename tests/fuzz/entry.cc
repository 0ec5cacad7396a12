#include "target.h"

extern "C" int LLVMFuzzerTestOneInput(const reweld::u8* data, size_t size) try {
  reweld::fuzz({data, size});
  return 0;
} catch (const reweld::Error&) {
  return 0;
} catch (const reweld::ErrorsReported&) {
  return 0;
}
