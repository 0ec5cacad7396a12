#include "rule.h"

bool lives_on(bool is_alive, int neighbours) { return neighbours == 3 || (is_alive && neighbours == 2); }

const char* rule_name(void) { return "Life"; }
