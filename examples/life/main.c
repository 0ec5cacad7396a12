// A cellular automaton in the terminal. Run it under `reweld live`, and edit rule.c.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "rule.h"

enum { kRows = 16, kColumns = 64 };

static bool cells[kRows][kColumns];
static int generation;

static int neighbours_of(int row, int column) {
  int count = -cells[row][column];
  for (int down = -1; down <= 1; down++) {
    for (int across = -1; across <= 1; across++)
      count += cells[(row + down + kRows) % kRows][(column + across + kColumns) % kColumns];
  }
  return count;
}

static void advance(void) {
  bool next[kRows][kColumns];
  for (int row = 0; row < kRows; row++) {
    for (int column = 0; column < kColumns; column++)
      next[row][column] = lives_on(cells[row][column], neighbours_of(row, column));
  }
  memcpy(cells, next, sizeof cells);
  generation++;
}

// At the top of the screen, leaving the cursor where it was.
static void draw(void) {
  printf("\0337\033[H");
  for (int row = 0; row < kRows; row++) {
    for (int column = 0; column < kColumns; column++) putchar(cells[row][column] ? '#' : ' ');
    printf("\033[K\n");
  }
  printf("generation %d: %s\033[K\0338", generation, rule_name());
  fflush(stdout);
}

// The argument is the number of generations, if they are not to go on for ever.
int main(int argc, char** argv) {
  const int last = argc > 1 ? atoi(argv[1]) : -1;
  for (int row = 0; row < kRows; row++) {
    for (int column = 0; column < kColumns; column++) cells[row][column] = rand() % 4 == 0;
  }
  const bool is_watched = isatty(STDOUT_FILENO);
  if (is_watched) printf("\033[2J\033[%dH", kRows + 3);
  for (; generation != last; usleep(80000)) {
    advance();
    if (is_watched) draw();
  }
  printf("The last of %d generations followed the rule \"%s\".\n", generation, rule_name());
}
