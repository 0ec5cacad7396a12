#pragma once

#include <stdbool.h>

bool lives_on(bool is_alive, int neighbours);
const char* rule_name(void);
