#include <iostream>

const char* greeting();

int main() { std::cout << greeting() << ", world\n"; }
